//! One request, followed through its redirects and read up to the caps.

use std::error::Error;
use std::io::Read;
use std::iter::successors;

use agent_core::ToolError;
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use reqwest::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Client, Method, Response, Url, redirect};
use tokio::time::{Instant, timeout_at};

use super::policy::NotPublic;
use super::{Credentials, Transport};

const MAX_REDIRECTS: usize = 10;

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Option<Vec<u8>>,
    /// It is for one operation of an API, and not for any URL that a model may ask for. A `POST` then stays one after a
    /// 301, where the success of a browser's `GET` would pass for that of the write. And once it has left its origin
    /// it has no credential and no exemption, with which another server could aim it at any other operation.
    pub(crate) is_operation: bool,
}

pub(crate) struct Received {
    #[cfg_attr(not(feature = "web"), expect(dead_code))]
    pub(crate) url: Url,
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
    /// Why the body is not whole.
    pub(crate) cut: Option<String>,
}

impl Transport {
    pub(crate) async fn exchange(
        &self,
        mut request: Request,
        credentials: &Credentials,
    ) -> Result<Received, ToolError> {
        let deadline = Instant::now() + self.timeout;
        let is_safe = request.method.is_safe();
        let Ok(response) = timeout_at(deadline, self.follow(&mut request, credentials)).await else {
            let message = format!("There was no answer within {:?}.", self.timeout);
            return Err(match is_safe {
                true => ToolError::timeout(message).with_retryable(false),
                false => ToolError::interrupted(message + " The request may have taken effect."),
            });
        };
        let mut response = response?;
        let status = response.status().as_u16();
        let headers = std::mem::take(response.headers_mut());
        let mut body = Vec::new();
        let mut cut = loop {
            match timeout_at(deadline, response.chunk()).await {
                Ok(Ok(Some(chunk))) => body.extend_from_slice(&chunk),
                Ok(Ok(None)) => break None,
                Ok(Err(_)) => break Some("the connection broke".to_owned()),
                Err(_) => break Some(format!("it did not end within {:?}", self.timeout)),
            }
            if body.len() > self.max_body {
                break Some(self.too_long());
            }
        };
        drop(response);
        if let Some(coding) = headers.get(CONTENT_ENCODING).filter(|_| !body.is_empty()) {
            let packed = std::mem::take(&mut body);
            let mut unpacked = unpacking(coding, &packed)?.take((self.max_body as u64).saturating_add(1));
            if unpacked.read_to_end(&mut body).is_err() {
                cut.get_or_insert_with(|| "its compression is damaged".into());
            }
        }
        if body.len() > self.max_body {
            body.truncate(self.max_body);
            cut = Some(self.too_long());
        }
        Ok(Received { url: request.url, status, headers, body, cut })
    }

    fn too_long(&self) -> String {
        format!("it is over the limit of {} bytes", self.max_body)
    }

    async fn follow(&self, request: &mut Request, credentials: &Credentials) -> Result<Response, ToolError> {
        let mut has_rights = true;
        for hop in 0..=MAX_REDIRECTS {
            let checked = if has_rights && self.is_exempt(&request.url) {
                Ok(())
            } else {
                self.policy.check(&request.url)
            };
            checked.map_err(|refusal| match hop {
                0 => refusal,
                _ => ToolError::forbidden(format!(
                    "A redirect was not followed. {}",
                    credentials.hidden_in(refusal.message())
                )),
            })?;
            let response = self.send(request, credentials, has_rights).await?;
            let status = response.status().as_u16();
            let (301..=303 | 307 | 308, Some(location)) = (status, response.headers().get(LOCATION)) else {
                return Ok(response);
            };
            let next = request.url.join(&String::from_utf8_lossy(location.as_bytes()));
            let next =
                next.map_err(|error| ToolError::failed(format!("A redirect has a bad URL: {error}.")))?;
            if next.origin() != request.url.origin() {
                has_rights = !request.is_operation;
                let content_type = request.headers.remove(CONTENT_TYPE);
                request.headers = content_type.map(|value| (CONTENT_TYPE, value)).into_iter().collect();
            }
            // As browsers do.
            if status == 303 && request.method != Method::HEAD
                || (status == 302 || status == 301 && !request.is_operation) && request.method == Method::POST
            {
                request.method = Method::GET;
                request.body = None;
                request.headers.remove(CONTENT_TYPE);
            }
            request.url = next;
        }
        Err(ToolError::failed(format!("It was given up after {MAX_REDIRECTS} redirects.")))
    }

    async fn send(
        &self,
        request: &Request,
        credentials: &Credentials,
        has_rights: bool,
    ) -> Result<Response, ToolError> {
        let Request { method, mut url, mut headers, body, .. } = request.clone();
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        credentials.remove_from(&mut url);
        if has_rights {
            credentials.add(&mut url, &mut headers);
        }
        let mut request = self
            .client(has_rights && self.is_exempt(&url))?
            .request(method.clone(), url.clone())
            .headers(headers);
        if let Some(body) = body {
            request = request.body(body);
        }
        request.send().await.map_err(|error| {
            let first: &(dyn Error + 'static) = &error;
            let cause = successors(Some(first), |&error| error.source()).last().unwrap_or(first);
            let message =
                credentials.hidden_in(format!("The request to {} failed: {cause}.", url.authority()));
            match cause.downcast_ref::<NotPublic>() {
                Some(address) => address.refusal(&url),
                None if error.is_connect() || method.is_safe() => ToolError::failed(message),
                None => ToolError::interrupted(message + " It may have taken effect."),
            }
        })
    }

    fn is_exempt(&self, url: &Url) -> bool {
        // Such a name and password would be sent as a header.
        let has_user = !url.username().is_empty() || url.password().is_some();
        !has_user && self.exempt.as_ref().is_some_and(|exempt| exempt.origin() == url.origin())
    }

    fn client(&self, is_exempt: bool) -> Result<&Client, ToolError> {
        let slot = &self.clients[usize::from(is_exempt)];
        if let Some(client) = slot.get() {
            return Ok(client);
        }
        // A proxy would resolve names itself, out of the policy's sight.
        let builder = Client::builder().no_proxy().redirect(redirect::Policy::none());
        let builder = builder.user_agent(concat!("agent-tools/", env!("CARGO_PKG_VERSION")));
        let builder = if is_exempt { builder } else { builder.dns_resolver(self.policy.clone()) };
        let client = builder.build().map_err(ToolError::internal)?;
        Ok(slot.get_or_init(|| client))
    }
}

fn unpacking<'a>(coding: &HeaderValue, packed: &'a [u8]) -> Result<Box<dyn Read + 'a>, ToolError> {
    match coding.as_bytes().to_ascii_lowercase().as_slice() {
        b"gzip" | b"x-gzip" => Ok(Box::new(MultiGzDecoder::new(packed))),
        b"deflate" => Ok(Box::new(ZlibDecoder::new(packed))),
        b"identity" | b"" => Ok(Box::new(packed)),
        _ => Err(ToolError::failed(format!("The server answered in the unknown compression {coding:?}."))),
    }
}

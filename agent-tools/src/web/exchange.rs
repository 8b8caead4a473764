//! One request, followed through its redirects and read up to the caps.

use std::error::Error;
use std::io::Read;
use std::iter::successors;

use agent_core::ToolError;
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use reqwest::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Client, Method, Response, Url, redirect};
use tokio::time::{Instant, timeout_at};

use super::Web;
use super::policy::NotPublic;

const MAX_REDIRECTS: usize = 10;

pub(super) struct Request {
    pub(super) method: Method,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) body: Option<String>,
}

pub(super) struct Received {
    pub(super) url: Url,
    pub(super) status: u16,
    pub(super) headers: HeaderMap,
    pub(super) body: Vec<u8>,
    /// Why the body is not whole.
    pub(super) cut: Option<String>,
}

impl Web {
    pub(super) async fn exchange(
        &self,
        mut request: Request,
        deadline: Instant,
    ) -> Result<Received, ToolError> {
        let is_safe = request.method.is_safe();
        let Ok(response) = timeout_at(deadline, self.follow(&mut request)).await else {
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

    async fn follow(&self, request: &mut Request) -> Result<Response, ToolError> {
        for hop in 0..=MAX_REDIRECTS {
            self.policy.check(&request.url).map_err(|refusal| match hop {
                0 => refusal,
                _ => ToolError::forbidden(format!(
                    "A redirect was not followed. {}",
                    self.credentials.hidden_in(refusal.message())
                )),
            })?;
            let response = self.send(request).await?;
            let status = response.status().as_u16();
            let (301..=303 | 307 | 308, Some(location)) = (status, response.headers().get(LOCATION)) else {
                return Ok(response);
            };
            let next = request.url.join(&String::from_utf8_lossy(location.as_bytes()));
            let next =
                next.map_err(|error| ToolError::failed(format!("A redirect has a bad URL: {error}.")))?;
            if next.origin() != request.url.origin() {
                let content_type = request.headers.remove(CONTENT_TYPE);
                request.headers = content_type.map(|value| (CONTENT_TYPE, value)).into_iter().collect();
            }
            // As browsers do.
            if status == 303 && request.method != Method::HEAD
                || status < 303 && request.method == Method::POST
            {
                request.method = Method::GET;
                request.body = None;
                request.headers.remove(CONTENT_TYPE);
            }
            request.url = next;
        }
        Err(ToolError::failed(format!("It was given up after {MAX_REDIRECTS} redirects.")))
    }

    async fn send(&self, Request { method, url, headers, body }: &Request) -> Result<Response, ToolError> {
        let mut headers = headers.clone();
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
        self.credentials.add(url, &mut headers);
        let mut request = self.client()?.request(method.clone(), url.clone()).headers(headers);
        if let Some(body) = body {
            request = request.body(body.clone());
        }
        request.send().await.map_err(|error| {
            let first: &(dyn Error + 'static) = &error;
            let cause = successors(Some(first), |&error| error.source()).last().unwrap_or(first);
            let message =
                self.credentials.hidden_in(format!("The request to {} failed: {cause}.", url.authority()));
            match cause.downcast_ref::<NotPublic>() {
                Some(address) => address.refusal(url),
                None if error.is_connect() || method.is_safe() => ToolError::failed(message),
                None => ToolError::interrupted(message + " It may have taken effect."),
            }
        })
    }

    fn client(&self) -> Result<&Client, ToolError> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        // A proxy would resolve names itself, out of the policy's sight.
        let builder = Client::builder().no_proxy().redirect(redirect::Policy::none());
        let builder = builder.user_agent(concat!("agent-tools/", env!("CARGO_PKG_VERSION")));
        let client = builder.dns_resolver(self.policy.clone()).build().map_err(ToolError::internal)?;
        Ok(self.client.get_or_init(|| client))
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

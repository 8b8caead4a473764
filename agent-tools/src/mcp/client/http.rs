//! The HTTP requests of the SDK's transport.
//!
//! Its own would quote the URL in its log, and pass over a reply that it cannot parse. So it never gets
//! the URL, or any of a server's bytes that have not been read here first.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::StreamExt;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue, WWW_AUTHENTICATE};
use reqwest::redirect::Policy;
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use rmcp::ErrorData;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use rmcp::transport::common::http_header::{HEADER_LAST_EVENT_ID, HEADER_SESSION_ID};
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, InsufficientScopeError, StreamableHttpClient, StreamableHttpError,
    StreamableHttpPostResponse,
};
use sse_stream::{Sse, SseStream};

use super::replies;
use super::secrets::Secrets;
use crate::mcp::wire::lines::{LONGEST_MESSAGE, too_long};
use crate::mcp::wire::outline::Outline;

const MOST_REDIRECTS: usize = 10;
const QUOTED_CHARACTERS: usize = 1000;

type Failure = StreamableHttpError<reqwest::Error>;
type Headers = HashMap<HeaderName, HeaderValue>;

#[derive(Clone)]
pub(super) struct Http {
    client: reqwest::Client,
    url: Url,
    secrets: Arc<Secrets>,
}

impl Http {
    pub(super) fn new(url: Url, secrets: Secrets) -> reqwest::Result<Self> {
        // Another origin must not get the headers, and other redirects would turn a POST into a GET.
        let origin = url.origin();
        let redirects = Policy::custom(move |next| {
            let is_safe = matches!(next.status().as_u16(), 307 | 308) && next.url().origin() == origin;
            if is_safe && next.previous().len() <= MOST_REDIRECTS { next.follow() } else { next.stop() }
        });
        // A server may close an idle connection just as a write is sent on it, whose outcome is then unknown.
        let client = reqwest::Client::builder().pool_max_idle_per_host(0).redirect(redirects).build()?;
        Ok(Self { client, url, secrets: Arc::new(secrets) })
    }

    fn request(&self, method: Method, token: Option<String>, headers: Headers) -> RequestBuilder {
        let request = self.client.request(method, self.url.clone()).headers(headers.into_iter().collect());
        let request = request.header(ACCEPT, "text/event-stream, application/json");
        token.into_iter().fold(request, RequestBuilder::bearer_auth)
    }

    async fn send(&self, request: RequestBuilder, session: Option<&str>) -> Result<Response, Failure> {
        let request = session.into_iter().fold(request, |request, id| request.header(HEADER_SESSION_ID, id));
        let response = request.send().await.map_err(reqwest::Error::without_url)?;
        let challenge = header(&response, WWW_AUTHENTICATE.as_str()).map(|it| self.secrets.hidden_in(it));
        match (response.status(), challenge) {
            (StatusCode::UNAUTHORIZED, challenge) => {
                Err(Failure::AuthRequired(AuthRequiredError::new(challenge.unwrap_or_default())))
            }
            (StatusCode::FORBIDDEN, Some(challenge)) => {
                Err(Failure::InsufficientScope(InsufficientScopeError::new(challenge, None)))
            }
            (StatusCode::NOT_FOUND, _) if session.is_some() => Err(Failure::SessionExpired),
            _ => Ok(response),
        }
    }

    fn quote(&self, status: StatusCode, body: &[u8]) -> String {
        let body = self.secrets.hidden_in(&String::from_utf8_lossy(body));
        format!("HTTP {status}: {}", agent_text::terminal::one_line(&body, QUOTED_CHARACTERS))
    }

    /// The server's message. An error gets the id of `request`, since nothing else is answered here.
    fn read(&self, bytes: &[u8], request: Option<&RequestId>) -> Result<ServerJsonRpcMessage, String> {
        let mut message = replies::parse(bytes)?;
        if let JsonRpcMessage::Error(it) = &mut message {
            it.id = request.cloned().or(it.id.take());
            self.secrets.hide_in_error(&mut it.error);
        }
        Ok(message)
    }

    fn events(&self, response: Response, request: Option<RequestId>) -> BoxedSseResponse {
        let unfinished = Arc::new(AtomicUsize::new(0));
        let count = unfinished.clone();
        let chunks = response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(|error| std::io::Error::other(error.without_url()))?;
            if count.fetch_add(chunk.len(), Ordering::Relaxed) > LONGEST_MESSAGE {
                return Err(std::io::Error::other(too_long()));
            }
            Ok(chunk)
        });
        let http = self.clone();
        let events = SseStream::from_bytes_stream(chunks).map(move |event| {
            let is_too_long = unfinished.swap(0, Ordering::Relaxed) > LONGEST_MESSAGE;
            match (event, &request) {
                (Ok(mut event), _) => {
                    event.data = event.data.and_then(|data| http.event_data(&data, request.as_ref()));
                    Ok(event)
                }
                // Resuming would only bring the same event again.
                (Err(_), Some(id)) if is_too_long => {
                    let refusal = serde_json::to_string(&replies::unreadable(&too_long(), id.clone()));
                    Ok(Sse::default().data(refusal.unwrap_or_default()))
                }
                (Err(error), _) => Err(error),
            }
        });
        events.boxed()
    }

    fn event_data(&self, data: &str, request: Option<&RequestId>) -> Option<String> {
        let message = self.read(data.as_bytes(), request).map(Some).unwrap_or_else(|why| {
            let outline = Outline::of(data.as_bytes());
            outline.id().filter(|_| !outline.has_method).map(|id| replies::unreadable(&why, id))
        });
        serde_json::to_string(&message?).ok()
    }
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn is_stream(response: &Response) -> bool {
    let kind = header(response, CONTENT_TYPE.as_str()).unwrap_or_default().to_ascii_lowercase();
    response.status().is_success() && kind.trim_start().starts_with("text/event-stream")
}

async fn body(mut response: Response) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > LONGEST_MESSAGE {
            return Err(Failure::ResponseBodyTooLarge { max_size: LONGEST_MESSAGE });
        }
    }
    Ok(bytes)
}

impl StreamableHttpClient for Http {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        _: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, Failure> {
        let post = self.request(Method::POST, token, headers).header(CONTENT_TYPE, "application/json");
        let response = self.send(post.body(serde_json::to_vec(&message)?), session.as_deref()).await?;
        let status = response.status();
        let session = header(&response, HEADER_SESSION_ID).map(str::to_owned);
        let request = match message {
            JsonRpcMessage::Request(request) => Some(request),
            _ if status.is_success() => return Ok(StreamableHttpPostResponse::Accepted),
            _ => None,
        };
        if is_stream(&response) {
            return Ok(StreamableHttpPostResponse::Sse(
                self.events(response, request.map(|it| it.id)),
                session,
            ));
        }
        let bytes = body(response).await?;
        let unexpected = || Failure::UnexpectedServerResponse(self.quote(status, &bytes).into());
        let request = request.filter(|_| status != StatusCode::FORBIDDEN).ok_or_else(unexpected)?;
        let is_probe = matches!(request.request, ClientRequest::DiscoverRequest(_));
        let answer = match self.read(&bytes, Some(&request.id)) {
            Ok(answer @ JsonRpcMessage::Error(_)) => answer,
            Ok(JsonRpcMessage::Response(it)) if status.is_success() && it.id == request.id => {
                JsonRpcMessage::Response(it)
            }
            Ok(_) if status.is_success() => replies::unreadable("it is not for this request", request.id),
            Err(why) if status.is_success() => replies::unreadable(&why, request.id),
            // An older server refuses the probe in any way that it likes, and the SDK then tries `initialize`.
            _ if is_probe && status.is_client_error() => JsonRpcMessage::error(
                ErrorData::invalid_request(self.quote(status, &bytes), None),
                Some(request.id),
            ),
            _ => return Err(unexpected()),
        };
        Ok(StreamableHttpPostResponse::Json(answer, session))
    }

    async fn delete_session(
        &self,
        _: Arc<str>,
        session: Arc<str>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<(), Failure> {
        // A server need not let a client end its session, so the status says nothing.
        self.send(self.request(Method::DELETE, token, headers), Some(&session)).await.map(drop)
    }

    async fn get_stream(
        &self,
        _: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        token: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse, Failure> {
        let get = self.request(Method::GET, token, headers);
        let get = last_event.into_iter().fold(get, |get, id| get.header(HEADER_LAST_EVENT_ID, id));
        let response = self.send(get, session.as_deref()).await?;
        match response.status() {
            _ if is_stream(&response) => Ok(self.events(response, None)),
            StatusCode::METHOD_NOT_ALLOWED => Err(Failure::ServerDoesNotSupportSse),
            status => Err(Failure::UnexpectedServerResponse(format!("HTTP {status}").into())),
        }
    }
}

//! Streamable HTTP.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, CONTENT_LENGTH, WWW_AUTHENTICATE};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, any};
use reqwest::Url;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use subtle::ConstantTimeEq;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::handler::Handler;
use super::{Server, arguments};

/// For the last answers to be written. Streams that only listen never end by themselves.
const LAST_WRITES: Duration = Duration::from_millis(500);

type Service = StreamableHttpService<Handler, LocalSessionManager>;

impl Server {
    /// Serves `/mcp` on `listener`, until it is [stopped](Self::stop_on).
    pub async fn http(self, listener: TcpListener) -> io::Result<()> {
        let stop = self.stop.clone();
        let sessions = CancellationToken::new();
        let _end_sessions = sessions.clone().drop_guard();
        let handler = Handler::new(self.allow_host(listener.local_addr()?.to_string()));
        let app = Router::new().route("/mcp", route(handler.clone(), sessions));
        let drained = async {
            stop.cancelled().await;
            handler.closing.cancel();
            handler.calls.closed().await;
            tokio::time::sleep(LAST_WRITES).await;
        };
        let stop = stop.clone();
        tokio::select! {
            served = axum::serve(listener, app).with_graceful_shutdown(async move { stop.cancelled().await }) => served,
            () = drained => Ok(()),
        }
    }

    /// The endpoint, for `Router::route("/mcp", ..)`. A layer in front of it supplies a request's
    /// `#[context]` values by putting [`Values`](agent_core::tool::Values) in its extensions.
    pub fn route<S: Clone + Send + Sync + 'static>(self) -> MethodRouter<S> {
        route(Handler::new(self), CancellationToken::new())
    }
}

fn route<S: Clone + Send + Sync + 'static>(handler: Handler, sessions: CancellationToken) -> MethodRouter<S> {
    let config = StreamableHttpServerConfig::default()
        .with_allowed_hosts(handler.server.hosts.clone())
        .with_allowed_origins(handler.server.origins.clone())
        .with_cancellation_token(sessions)
        // `answer` has applied the limit, before sealing made the body longer.
        .with_max_request_body_bytes(usize::MAX);
    let shared = handler.clone();
    let service = Service::new(move || Ok(shared.clone()), Arc::default(), config);
    any(move |request| answer(handler, service, request))
}

async fn answer(handler: Handler, service: Service, request: Request) -> Response {
    let Server { token, max_body, .. } = &handler.server;
    let (mut parts, body) = request.into_parts();
    if token.as_ref().is_some_and(|token| !bears(&parts.headers, token.trim())) {
        let challenge = [(WWW_AUTHENTICATE, "Bearer")];
        return (StatusCode::UNAUTHORIZED, challenge, "The bearer token is missing or wrong.")
            .into_response();
    }
    let Ok(body) = to_bytes(body, *max_body).await else {
        let message = format!("The body could not be read within the limit of {max_body} bytes.");
        return (StatusCode::PAYLOAD_TOO_LARGE, message).into_response();
    };
    parts.headers.remove(CONTENT_LENGTH);
    let body = Body::from(arguments::seal(&body).into_owned());
    let ends_session = parts.method == Method::DELETE;
    let mut response = service.handle(Request::from_parts(parts, body)).await.into_response();
    // The Python client reports the SDK's 202 as a failure.
    if ends_session && response.status() == StatusCode::ACCEPTED {
        *response.status_mut() = StatusCode::NO_CONTENT;
    }
    response
}

fn bears(headers: &HeaderMap, token: &str) -> bool {
    let given = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.trim().split_once(' '));
    given.is_some_and(|(scheme, given)| {
        scheme.eq_ignore_ascii_case("bearer") && given.trim().as_bytes().ct_eq(token.as_bytes()).into()
    })
}

/// The SDK takes an origin without a port to mean every port.
pub(super) fn with_port(origin: String) -> String {
    let exact =
        |url: Url| Some(format!("{}://{}:{}", url.scheme(), url.host_str()?, url.port_or_known_default()?));
    Url::parse(&origin).ok().and_then(exact).unwrap_or(origin)
}

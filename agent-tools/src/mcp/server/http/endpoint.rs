//! One request: its token, its session's owner and its body, and then the SDK.

use std::sync::{Arc, OnceLock};

use axum::body::Body;
use axum::extract::Request;
use axum::http::header::{AUTHORIZATION, CONTENT_LENGTH, COOKIE, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, any};
use rmcp::ServerHandler;
use rmcp::transport::common::http_header::HEADER_SESSION_ID;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::sync::CancellationToken;

use super::body::Bodies;
use super::sessions::{OPENER, Sessions};
use crate::mcp::server::owner::Owner;
use crate::mcp::server::screening::Weight;
use crate::mcp::server::{Mounted, Server};
use crate::support::http_server::{bears, unavailable};

struct Endpoint<H> {
    server: Arc<Server>,
    service: StreamableHttpService<Mounted<H>, Sessions>,
    sessions: Arc<Sessions>,
    bodies: Arc<Bodies>,
}

/// `ended` closes every session and stream.
pub(super) fn route<S>(handler: Mounted<impl ServerHandler>, ended: CancellationToken) -> MethodRouter<S>
where
    S: Clone + Send + Sync + 'static,
{
    let server = handler.server.clone();
    let config = StreamableHttpServerConfig::default()
        .with_allowed_hosts(server.hosts.clone())
        .with_allowed_origins(server.origins.clone())
        .with_cancellation_token(ended)
        .with_json_response(true)
        // `Bodies` has applied the limit, before sealing made the body longer.
        .with_max_request_body_bytes(usize::MAX);
    let sessions = Arc::new(Sessions::new(server.lifecycle.closing.clone()));
    let service = StreamableHttpService::new(move || Ok(handler.clone()), sessions.clone(), config);
    let endpoint = Arc::new(Endpoint { bodies: Arc::new(Bodies::new(&server)), server, service, sessions });
    any(async move |request| endpoint.answer(request).await)
}

impl<H: ServerHandler> Endpoint<H> {
    async fn answer(&self, request: Request) -> Response {
        // A request that has been let in is a call that the server's end has to wait for.
        let _running = self.server.lifecycle.calls.token();
        let (mut parts, body) = request.into_parts();
        let owner = Owner::signed_in(&parts);
        if let Some(refusal) = self.refusal(&parts, &owner) {
            return refusal;
        }
        parts.headers.remove(CONTENT_LENGTH);
        let secret = parts.headers.iter_mut().filter(|(name, _)| [AUTHORIZATION, COOKIE].contains(name));
        secret.for_each(|(_, value)| value.set_sensitive(true));
        let weight = Arc::new(OnceLock::<Weight>::new());
        parts.extensions.insert(weight.clone());

        // The SDK judges `Host` and `Origin` before it asks for the body, so that is read only then.
        let (refuse, mut refused) = tokio::sync::oneshot::channel();
        let bodies = self.bodies.clone();
        let read = async move {
            let (bytes, measured) = bodies.read(body).await.map_err(|refusal| {
                let _ = refuse.send(refusal);
                "the body was refused"
            })?;
            weight.get_or_init(|| measured);
            Ok::<_, &str>(bytes)
        };
        let ends_session = parts.method == Method::DELETE;
        let request = Request::from_parts(parts, Body::from_stream(futures_util::stream::once(read)));
        let (response, is_full) = OPENER
            .scope((owner, false.into()), async {
                let response = self.service.handle(request).await.into_response();
                (response, OPENER.with(|(_, is_full)| is_full.get()))
            })
            .await;
        match refused.try_recv() {
            Ok(refusal) => *refusal,
            Err(_) if is_full => unavailable("The server has its most sessions, and all are in use."),
            // The Python client reports the SDK's 202 as a failure.
            Err(_) if ends_session && response.status() == StatusCode::ACCEPTED => {
                StatusCode::NO_CONTENT.into_response()
            }
            Err(_) => response,
        }
    }

    fn refusal(&self, request: &Parts, owner: &Owner) -> Option<Response> {
        if self.server.token.as_ref().is_some_and(|token| !bears(&request.headers, token.trim())) {
            let why = "The bearer token is missing or wrong. It is a fixed one: this server has no OAuth.";
            return Some((StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], why).into_response());
        }
        if self.server.lifecycle.closing.is_cancelled() {
            return Some(unavailable("The server is shutting down."));
        }
        let mut ids = request.headers.get_all(HEADER_SESSION_ID).iter().filter_map(|id| id.to_str().ok());
        // The SDK's own answer for an unknown id, so that nobody learns that another's exists.
        ids.any(|id| self.sessions.is_of_another(id, owner))
            .then(|| (StatusCode::NOT_FOUND, "Not Found: Session not found").into_response())
    }
}

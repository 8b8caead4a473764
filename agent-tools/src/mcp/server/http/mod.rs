//! Streamable HTTP.

mod body;
mod endpoint;
mod session;
mod sessions;
mod stream;

use std::io;

use axum::Router;
use axum::routing::MethodRouter;
use reqwest::Url;
use rmcp::ServerHandler;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::lifecycle::{LAST_WRITES, Lifecycle};
use super::{Mounted, Server};
use crate::support::http_server::listener;

impl Server {
    /// Serves `/mcp` on `listener`, until it is [stopped](Self::stop_on). An address other than loopback
    /// needs a [token](Self::bearer_token) or [`external_auth`](Self::external_auth).
    ///
    /// # Errors
    ///
    /// If the listener's address cannot be read, or if it is not loopback and the server has neither a token
    /// nor `external_auth`. A failed request or connection does not end the server.
    pub async fn http(self, listener: TcpListener) -> io::Result<()> {
        self.alone().http(listener).await
    }

    /// The endpoint, for `Router::route("/mcp", ..)`. A layer in front of it supplies a request's
    /// `#[context]` values and its owner by putting [`Values`](agent_core::tool::Values) in its extensions.
    pub fn route<S: Clone + Send + Sync + 'static>(self) -> MethodRouter<S> {
        self.alone().route()
    }
}

impl<H: ServerHandler> Mounted<H> {
    /// As [`Server::http`].
    ///
    /// # Errors
    ///
    /// The same as [`Server::http`].
    pub async fn http(self, listener: TcpListener) -> io::Result<()> {
        let address = listener.local_addr()?;
        if !(address.ip().to_canonical().is_loopback()
            || self.server.token.is_some()
            || self.server.has_external_auth)
        {
            return Err(io::Error::other(format!(
                "whoever can reach {address} could call the tools: set a `bearer_token`, or say with \
                 `external_auth` that something else signs callers in"
            )));
        }
        let handler = self.with_server(|it| Server {
            lifecycle: Lifecycle::default(),
            ..it.allow_host(address.to_string())
        });
        let server = handler.server.clone();
        let ended = CancellationToken::new();
        let _end_sessions = ended.clone().drop_guard();
        let app = Router::new().route("/mcp", endpoint::route(handler, ended));
        let connections = listener::accept(listener, app, &server.stop, &server.lifecycle.closing).await;
        server.lifecycle.finish(server.grace, async {}).await;
        let _ = tokio::time::timeout(LAST_WRITES, connections.join_all()).await;
        // A session may have been handed a request that had not yet become a call.
        if !server.lifecycle.overdue.is_cancelled() {
            server.lifecycle.finish(server.grace, async {}).await;
        }
        Ok(())
    }

    /// As [`Server::route`].
    pub fn route<S: Clone + Send + Sync + 'static>(self) -> MethodRouter<S> {
        endpoint::route(self, CancellationToken::new())
    }
}

/// The SDK takes an origin without a port to mean every port.
pub(super) fn with_port(origin: String) -> String {
    let exact =
        |url: Url| Some(format!("{}://{}:{}", url.scheme(), url.host_str()?, url.port_or_known_default()?));
    Url::parse(&origin).ok().and_then(exact).unwrap_or(origin)
}

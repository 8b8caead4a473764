//! Who may reach a server that has no sign-in of a host's in front of it.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_REQUEST_HEADERS, HOST, ORIGIN, VARY, WWW_AUTHENTICATE,
};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::page;
use crate::serve::origins;
use crate::support::http_server::bears;

pub(super) struct Gate {
    pub(super) address: SocketAddr,
    pub(super) token: Option<String>,
    pub(super) hosts: Vec<String>,
    pub(super) origins: Vec<String>,
}

pub(super) async fn admit(State(gate): State<Arc<Gate>>, request: Request, next: Next) -> Response {
    let headers = request.headers();
    if !gate.is_own_host(headers) {
        let why = "This server does not answer to that host. Name it with --allow-host.";
        return (StatusCode::FORBIDDEN, why).into_response();
    }
    // A link on another site may lead to the page, which holds nothing and asks for the token itself.
    if page::has(request.uri().path())
        && (!headers.contains_key(ORIGIN) || !origins::is_foreign(headers, &gate.origins))
    {
        return next.run(request).await;
    }
    if origins::is_foreign(headers, &gate.origins) {
        return (StatusCode::FORBIDDEN, origins::FOREIGN).into_response();
    }
    let cors = headers.get(ORIGIN).filter(|_| origins::is_allowed(headers, &gate.origins)).cloned();
    let response = if request.method() == Method::OPTIONS && cors.is_some() {
        let asked = headers
            .get(ACCESS_CONTROL_REQUEST_HEADERS)
            .map(|it| [(ACCESS_CONTROL_ALLOW_HEADERS, it.clone())]);
        (StatusCode::NO_CONTENT, asked, [(ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, DELETE")]).into_response()
    } else if gate.token.as_ref().is_some_and(|token| !bears(headers, token)) {
        let why = "The bearer token is missing or wrong.";
        (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], why).into_response()
    } else {
        next.run(request).await
    };
    let allowed = cors.map(|origin| [(ACCESS_CONTROL_ALLOW_ORIGIN, origin)]);
    (allowed, [(VARY, "origin"), (ACCESS_CONTROL_EXPOSE_HEADERS, "link")], response).into_response()
}

impl Gate {
    /// A name that a stranger has pointed at this address would make their page's origin look like ours.
    fn is_own_host(&self, headers: &HeaderMap) -> bool {
        let given = headers.get(HOST).and_then(|host| host.to_str().ok()?.parse::<Authority>().ok());
        let Some(given) = given.filter(|given| !given.as_str().contains('@')) else { return false };
        let is_named =
            |name: &str| [given.host(), given.as_str()].iter().any(|it| it.eq_ignore_ascii_case(name));
        let own = self.address.ip();
        let is_own_address = |ip: IpAddr| ip.is_loopback() || ip == own || own.is_unspecified();
        given.host().trim_matches(['[', ']']).parse().is_ok_and(is_own_address)
            || is_named("localhost")
            || self.hosts.iter().any(|host| is_named(host))
    }
}

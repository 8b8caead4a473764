//! What the MCP server and the chat backend share of serving HTTP.

pub(crate) mod body;
#[cfg(any(feature = "cli", feature = "mcp"))]
pub(crate) mod listener;
#[cfg(any(feature = "cli", feature = "mcp"))]
mod stalling;

use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};

pub(crate) fn unavailable(why: &'static str) -> Response {
    (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "1")], why).into_response()
}

/// Whether a request brings this bearer token.
#[cfg(any(feature = "cli", feature = "mcp"))]
pub(crate) fn bears(headers: &axum::http::HeaderMap, token: &str) -> bool {
    use subtle::ConstantTimeEq;
    let given = headers.get("authorization").and_then(|value| value.to_str().ok()?.trim().split_once(' '));
    given.is_some_and(|(scheme, given)| {
        scheme.eq_ignore_ascii_case("bearer") && given.trim().as_bytes().ct_eq(token.as_bytes()).into()
    })
}

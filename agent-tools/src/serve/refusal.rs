//! Why a request is not served. Clients show the body as the error, so it is one plain sentence.

use agent_core::store::{StoreError, StoreErrorKind};
use axum::http::StatusCode;
use axum::http::header::{RETRY_AFTER, X_CONTENT_TYPE_OPTIONS};
use axum::response::{IntoResponse, Response};

#[derive(Debug)]
pub(super) struct Refusal {
    pub(super) status: StatusCode,
    message: String,
}

impl Refusal {
    pub(super) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub(super) fn bad(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(super) fn too_large(message: impl Into<String>) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    }

    pub(super) fn conflict(message: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, message)
    }

    pub(super) fn busy() -> Self {
        Self::conflict("A turn is under way in this conversation. Wait for it, or stop it.")
    }

    pub(super) fn no_such_conversation() -> Self {
        Self::new(StatusCode::NOT_FOUND, "There is no such conversation.")
    }

    /// serde repeats the value that it could not use, which can be as long as the body.
    pub(super) fn unreadable(what: &str, error: &serde_json::Error) -> Self {
        let error = error.to_string();
        Self::bad(format!("{what} cannot be read: {}.", agent_text::terminal::one_line(&error, 300)))
    }
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        match error.kind() {
            StoreErrorKind::Busy => Self::busy(),
            StoreErrorKind::NotFound => Self::conflict("The conversation has changed meanwhile. Reload it."),
            StoreErrorKind::Refused => Self::bad(format!("The request was refused: {error}.")),
            // The text can name the host's files or its database.
            _ => {
                tracing::error!(%error, "the store of the chat failed");
                Self::new(StatusCode::SERVICE_UNAVAILABLE, "The server's store cannot be used just now.")
            }
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let retry = (self.status == StatusCode::TOO_MANY_REQUESTS).then_some([(RETRY_AFTER, "1")]);
        (self.status, retry, [(X_CONTENT_TYPE_OPTIONS, "nosniff")], self.message).into_response()
    }
}

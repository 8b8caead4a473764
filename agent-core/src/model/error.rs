//! Why a model gave no reply.

use serde::{Deserialize, Serialize};

/// A failed model request. It displays as one line, and never holds a credential.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct ModelError {
    kind: ModelErrorKind,
    message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) status: Option<u16>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) request_id: Option<String>,
}

agent_text::debug_as_display!(ModelError);

/// The cause of a [`ModelError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// The model string, a setting or a tool cannot be used.
    Configuration,
    /// The key is missing or was refused.
    Authentication,
    /// Too many requests or tokens.
    RateLimit,
    /// The history does not fit the model's context.
    ContextOverflow,
    /// The model or a content filter declined to answer.
    Refusal,
    /// The provider refused the request as malformed.
    BadRequest,
    /// The server could not be reached, is overloaded, or failed.
    Unavailable,
    /// The server stopped making progress.
    Timeout,
    /// The reply was cut off, too large or not understood.
    BadResponse,
}

impl ModelError {
    /// An error whose message names the cause and, where there is one, the fix.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), status: None, request_id: None }
    }

    pub(crate) fn configuration(message: impl Into<String>) -> Self {
        Self::new(ModelErrorKind::Configuration, message)
    }

    pub(crate) fn with_message(self, message: String) -> Self {
        Self { message, ..self }
    }

    /// The cause.
    pub fn kind(&self) -> ModelErrorKind {
        self.kind
    }

    /// The HTTP status, if the server answered with one that means failure.
    pub fn status(&self) -> Option<u16> {
        self.status
    }

    /// The provider's id for the request, which its support will ask for.
    pub fn request_id(&self) -> Option<&str> {
        self.request_id.as_deref()
    }
}

//! How a call fails: one text for the model, and a source for the host.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::values::Unmet;
use crate::arguments::{REFUSED, Refusal};
use crate::id::Id;
use crate::message::{ToolCall, ToolResult};

type Source = Box<dyn Error + Send + Sync>;

/// A failed call. Its message is shown to the model; its [`source`](Error::source) never is, and is
/// left out when the error is serialised.
///
/// ```
/// use agent_core::ToolError;
///
/// let error = ToolError::not_found("No such incident.").with_source("INC-104 belongs to another tenant");
/// assert_eq!(error.to_string(), "No such incident.");
/// ```
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ToolError(Box<Inner>);

#[derive(Clone, Serialize, Deserialize)]
struct Inner {
    kind: ToolErrorKind,
    message: String,
    retryable: bool,
    reference: String,
    #[serde(skip)]
    source: Option<Arc<dyn Error + Send + Sync>>,
    /// The source came from the tool's own error, so `show_errors` may publish it.
    #[serde(skip)]
    foreign: bool,
}

macro_rules! kinds {
    ($($(#[$doc:meta])* $kind:ident $constructor:ident,)*) => {
        /// What went wrong with a call.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        #[non_exhaustive]
        pub enum ToolErrorKind {
            $($(#[$doc])* $kind,)*
            /// A fault that the model is told nothing about.
            Internal,
        }

        impl ToolErrorKind {
            /// The name in JSON, such as `not_found`.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$kind => stringify!($constructor),)*
                    Self::Internal => "internal",
                }
            }
        }

        impl ToolError {$(
            $(#[$doc])*
            pub fn $constructor(message: impl Into<String>) -> Self {
                Self::new(ToolErrorKind::$kind, message.into())
            }
        )*}
    };
}

kinds! {
    /// The arguments are wrong, and other ones may work.
    InvalidInput invalid_input,
    /// What the call names does not exist, or not for this caller.
    NotFound not_found,
    /// The tool cannot serve the call now. Retryable unless marked otherwise.
    NotAvailable not_available,
    /// The caller may not do this.
    Forbidden forbidden,
    /// Something changed since the caller last looked.
    Conflict conflict,
    /// The work was tried, and failed.
    Failed failed,
    /// The work took too long. Retryable unless marked otherwise.
    Timeout timeout,
    /// The call was stopped, and had no effect.
    Cancelled cancelled,
    /// The call was stopped midway, and its outcome is unknown.
    Interrupted interrupted,
}

impl fmt::Display for ToolErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

impl ToolError {
    fn new(kind: ToolErrorKind, message: String) -> Self {
        let retryable = matches!(kind, ToolErrorKind::NotAvailable | ToolErrorKind::Timeout);
        let reference = Id::random().short(12);
        Self(Box::new(Inner { kind, message, retryable, reference, source: None, foreign: false }))
    }

    /// Hides `source` from the model, which gets only the reference. Suits `map_err`.
    pub fn internal(source: impl Into<Source>) -> Self {
        let source = source.into();
        if let Some(for_the_model) = Self::within_io_error(&*source) {
            return for_the_model;
        }
        let mut error = Self::hidden(source);
        error.0.foreign = true;
        error
    }

    /// An `io::Error` leaves what it wraps out of its chain of sources.
    pub(crate) fn within_io_error(error: &(dyn Error + 'static)) -> Option<Self> {
        error.downcast_ref::<std::io::Error>()?.get_ref()?.downcast_ref().cloned()
    }

    /// An internal error that not even `show_errors` publishes.
    pub(crate) fn hidden(source: impl Into<Source>) -> Self {
        Self::new(ToolErrorKind::Internal, String::new()).with_source(source).with_hidden_message()
    }

    fn with_hidden_message(mut self) -> Self {
        self.0.message = format!("The tool failed with an internal error. Reference: {}.", self.0.reference);
        self
    }

    /// Attaches the real cause, for the host and its log.
    #[must_use]
    pub fn with_source(mut self, source: impl Into<Source>) -> Self {
        self.0.source = Some(Arc::from(source.into()));
        self
    }

    /// Says whether the same call may succeed later. Only a tool that is safe to repeat is retried.
    #[must_use]
    pub fn with_retryable(mut self, retryable: bool) -> Self {
        self.0.retryable = retryable;
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ToolErrorKind {
        self.0.kind
    }

    /// The text that the model reads.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Whether the same call may succeed later.
    pub fn is_retryable(&self) -> bool {
        self.0.retryable
    }

    /// A random id that ties this error to its line in the host's log.
    pub fn reference(&self) -> &str {
        &self.0.reference
    }

    /// The source and its own sources, on one line. For the host alone.
    pub fn cause(&self) -> Option<String> {
        self.source().map(Self::chain_of)
    }

    /// Whether it hides an error that the tool returned, which `show_errors` would show. A panic and a
    /// mistake of the host's are hidden whatever the options.
    pub fn hides_own_error(&self) -> bool {
        self.0.foreign && self.0.kind == ToolErrorKind::Internal
    }

    pub(crate) fn chain_of(error: &(dyn Error + 'static)) -> String {
        let chain = std::iter::successors(Some(error), |error| (*error).source());
        chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
    }

    /// What `show_errors` does.
    pub(crate) fn revealed(mut self) -> Self {
        if let Some(cause) = self.cause().filter(|_| self.0.foreign) {
            self.0.kind = ToolErrorKind::Failed;
            self.0.message = cause;
        }
        self
    }

    pub(crate) fn is_about_cancellation(&self) -> bool {
        matches!(self.0.kind, ToolErrorKind::Cancelled | ToolErrorKind::Interrupted)
    }

    /// Whether the call lacked a `#[context]` value.
    pub(crate) fn is_unmet_need(&self) -> bool {
        self.source().is_some_and(|source| source.is::<Unmet>())
    }

    pub(crate) fn with_message(mut self, message: String) -> Self {
        self.0.message = message;
        self
    }

    /// For a call that may have begun, and whose result nobody got.
    pub(crate) fn lost() -> Self {
        Self::interrupted("The call was interrupted. Its outcome is unknown: it may have taken effect.")
    }

    pub(crate) fn never_ran() -> Self {
        Self::cancelled("The run stopped, and this call did not run.")
    }

    /// What the model has to know of an outcome that it may not read.
    pub(crate) fn withheld<T>(outcome: &Result<T, Self>, reason: &str) -> Self {
        let what =
            if outcome.is_ok() { "The call ran, but its result" } else { "The call failed, and its error" };
        Self::forbidden(format!("{what} was withheld. {reason}").trim_end())
    }

    pub(crate) fn over_limit() -> Self {
        Self::cancelled("The run has used all its tool calls, so this one did not run.")
    }

    pub(crate) fn locked(after: &str) -> Self {
        let message = format!(
            "This call did not run. Call {after} first, and wait for its result before you call this tool."
        );
        Self::not_available(message).with_retryable(false)
    }

    pub(crate) fn to_result(&self, call: &ToolCall) -> ToolResult {
        ToolResult { is_json: true, is_error: true, ..ToolResult::new(call, self.to_model_json()) }
    }

    /// The JSON object that stands in a model's history for this error.
    pub fn to_model_json(&self) -> String {
        let mut json = serde_json::json!({ "error": self.0.message, "kind": self.0.kind });
        if self.0.retryable {
            json["retryable"] = true.into();
        }
        json.to_string()
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

// A source can hold a credential, and `Debug` output ends up anywhere.
impl fmt::Debug for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = f.debug_struct("ToolError");
        shown
            .field("kind", &self.0.kind)
            .field("message", &self.0.message)
            .field("retryable", &self.0.retryable)
            .field("reference", &self.0.reference);
        // This one holds only names from the program, whose author is the one to read it.
        if let Some(unmet) = self.source().and_then(|source| source.downcast_ref::<Unmet>()) {
            shown.field("cause", &unmet.to_string());
        }
        shown.finish_non_exhaustive()
    }
}

impl Error for ToolError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source.as_deref().map(|source| source as _)
    }
}

impl From<String> for ToolError {
    fn from(message: String) -> Self {
        Self::failed(message)
    }
}

impl From<&str> for ToolError {
    fn from(message: &str) -> Self {
        Self::failed(message)
    }
}

impl From<std::convert::Infallible> for ToolError {
    fn from(never: std::convert::Infallible) -> Self {
        match never {}
    }
}

impl From<Refusal> for ToolError {
    fn from(refusal: Refusal) -> Self {
        let error = Self::invalid_input(refusal.to_string());
        match refusal.advice {
            Some(advice) => error.with_source(advice),
            None if refusal.is_put_off() => error.with_source(CheckPutOff),
            None => error,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the arguments need the full check")]
struct CheckPutOff;

impl ToolError {
    /// Whether it refuses a call's arguments, so that the body has not begun.
    pub(crate) fn is_about_arguments(&self) -> bool {
        self.kind() == ToolErrorKind::InvalidInput && self.message().starts_with(REFUSED)
    }

    pub(crate) fn is_check_put_off(&self) -> bool {
        self.source().is_some_and(|source| source.is::<CheckPutOff>())
    }
}

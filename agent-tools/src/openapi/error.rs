//! What is wrong with a document, and where.

use std::fmt;

/// Why a document cannot be loaded, or an operation of it cannot be a tool. It names the place.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(String);

impl Error {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

agent_text::debug_as_display!(Error);

impl std::error::Error for Error {}

/// An operation that was left out of a catalog.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Skipped {
    /// The name that its tool would have had. For a path whose operations cannot be read, it is that path.
    pub name: String,
    /// Why, with the place in the document.
    pub reason: Error,
}

impl fmt::Display for Skipped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` cannot be a tool: {}", self.name, self.reason)
    }
}

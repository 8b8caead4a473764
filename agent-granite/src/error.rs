//! Why the model gave no reply.

use std::fmt;

/// Why a file cannot be used, or a token cannot be read.
pub type Fault = Box<dyn std::error::Error + Send + Sync>;

/// A failure, as one line that names the cause and the fix. It never holds a credential.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// What the caller can do about it.
    pub kind: ErrorKind,
    message: String,
}

/// The cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The model's name, its files or a variable cannot be used.
    Configuration,
    /// The Hub refused access.
    Authentication,
    /// The prompt is too long.
    ContextOverflow,
    /// The Hub cannot be reached, or the model failed while it ran.
    Unavailable,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// A fault while the model was running.
    pub fn failed(cause: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unavailable, format!("the local model failed: {}", first_line(cause)))
    }

    pub(crate) fn overflow(size: usize, limit: usize, unit: &str) -> Self {
        let message = format!(
            "the prompt has {size} {unit} and the local model reads at most {limit}: \
             shorten the history or the tools' results"
        );
        Self::new(ErrorKind::ContextOverflow, message)
    }
}

/// Libraries append backtraces and quote files, and an error has to stay one printable line.
pub(crate) fn first_line(cause: impl fmt::Display) -> String {
    cause.to_string().chars().take_while(|character| !character.is_control()).take(300).collect()
}

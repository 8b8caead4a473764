//! Why a store could not do what was asked.

use std::fmt;

/// A failed operation on saved runs. It displays, and debugs, as one line.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct StoreError {
    kind: StoreErrorKind,
    message: String,
}

/// The cause of a [`StoreError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StoreErrorKind {
    /// There is no such run or pending call, or not for this owner.
    NotFound,
    /// Someone else is driving the run or the conversation.
    Busy,
    /// What was asked does not fit the run as it stands, such as a decision that comes too late.
    Refused,
    /// What is stored is damaged, or was written by a newer release. It has been left as it was.
    Unreadable,
    /// Reading or writing failed, as on a full disk.
    Io,
}

impl StoreError {
    /// An error whose message names the cause.
    pub fn new(kind: StoreErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// The cause.
    pub fn kind(&self) -> StoreErrorKind {
        self.kind
    }

    pub(super) fn busy() -> Self {
        Self::new(StoreErrorKind::Busy, "it is in use by another run or process")
    }

    pub(super) fn refused(message: impl Into<String>) -> Self {
        Self::new(StoreErrorKind::Refused, message)
    }

    pub(super) fn unreadable(cause: impl fmt::Display) -> Self {
        Self::new(StoreErrorKind::Unreadable, format!("it cannot be read: {cause}"))
    }

    /// Says what the message is about.
    pub(super) fn about(self, subject: impl fmt::Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }
}

agent_text::debug_as_display!(StoreError);

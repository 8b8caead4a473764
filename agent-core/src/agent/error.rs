//! An agent that could not be built, and a run that failed.

use std::error::Error;
use std::fmt;

use crate::catalog::CatalogError;
use crate::id::Id;
use crate::model::ModelError;
use crate::run::{Conversation, Limits, RunResult, State, Stop};
use crate::store::StoreErrorKind;

/// Why an agent could not be built. It displays, and debugs, as one line that says what to do.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// The model is unknown or has no key, or cannot be sent one of the tools or settings.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The tools break a rule of catalogs.
    #[error(transparent)]
    Catalog(#[from] CatalogError),
    /// The builder was told something that cannot hold.
    #[error("{0}")]
    Options(String),
}

agent_text::debug_as_display!(BuildError);

/// A run that failed, with what it had done until then. It displays, and debugs, as one line.
#[derive(Clone)]
pub struct RunError(Box<Failure>);

#[derive(Clone)]
struct Failure {
    kind: RunErrorKind,
    message: String,
    partial: RunResult,
}

/// Why a run failed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunErrorKind {
    /// It lacks something that the host has to give, such as a `#[context]` value, or an `allow_if` has panicked.
    Setup,
    /// A model request failed, after any retries.
    Model(ModelError),
    /// The run could not be saved or loaded. Nothing was done that had not been recorded first.
    Store(StoreErrorKind),
    /// A typed answer was asked for, and the run stopped without one.
    NoAnswer,
}

impl RunError {
    pub(super) fn new(kind: RunErrorKind, message: String, partial: RunResult) -> Self {
        Self(Box::new(Failure { kind, message, partial }))
    }

    pub(super) fn unstarted(kind: RunErrorKind, message: String, history: Conversation) -> Self {
        let state = State::new(Id::unguessable(), Limits::new(), history, Vec::new());
        Self::new(kind, message, RunResult::new(state, Stop::Failed))
    }

    /// Why it failed.
    pub fn kind(&self) -> &RunErrorKind {
        &self.0.kind
    }

    /// The history, calls and usage up to the failure.
    pub fn partial(&self) -> &RunResult {
        &self.0.partial
    }
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

agent_text::debug_as_display!(RunError);

impl Error for RunError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        match &self.0.kind {
            RunErrorKind::Model(error) => Some(error),
            _ => None,
        }
    }
}

//! An evaluation that could not begin, or a report that could not be saved.

use std::fmt::Display;
use std::path::Path;

/// What is wrong with the cases, the baseline or the place for the report. It displays a line for each fault.
#[derive(Clone, thiserror::Error)]
#[error("{0}")]
pub struct EvalError(String);

agent_text::debug_as_display!(EvalError);

impl EvalError {
    pub(super) fn new(message: impl Display) -> Self {
        Self(agent_text::terminal::printable(&message.to_string()).to_string())
    }

    pub(super) fn about(path: &Path, fault: impl Display) -> Self {
        Self::new(format_args!("{}: {fault}", path.display()))
    }
}

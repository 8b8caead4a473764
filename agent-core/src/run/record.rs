//! What the host is told about each call.

use std::fmt;
use std::time::Duration;

use agent_text::terminal::{json_line, one_line};
use serde::{Deserialize, Serialize};

use super::Finished;
use super::metrics::seconds;
use crate::message::ToolCall;
use crate::tool::{Decided, ToolError, ToolOutput};
use crate::version::is_default;

/// One call that the model made, and how it ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallRecord {
    /// The call's id in the history.
    pub id: String,
    /// The name that the model called.
    pub name: String,
    /// The arguments as the model sent them, which need not be valid JSON.
    pub arguments: String,
    /// The cycle that made the call, counted from 1.
    pub iteration: usize,
    /// Whether it succeeded.
    pub status: CallStatus,
    /// Its result, or its error with the source that the model never saw.
    pub outcome: Result<ToolOutput, ToolError>,
    /// How long it took.
    #[serde(with = "seconds")]
    pub time: Duration,
    /// What a person decided about it, if one was asked.
    pub decided: Option<Decided>,
    /// What people decided about the calls that it led to, such as a script's or another agent's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inner_decisions: Vec<InnerDecision>,
}

/// Whether a call succeeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallStatus {
    /// It gave a result.
    Success,
    /// It failed, or was refused.
    Error,
}

/// A decision about a call that a script or another agent made, or the answer to a form.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InnerDecision {
    /// The call that was decided about. Its id is `outer/inner`.
    pub call: ToolCall,
    /// What was decided, by whom and when.
    pub decided: Decided,
}

impl CallRecord {
    pub(crate) fn new(
        call: ToolCall,
        finished: Finished,
        decided: Option<Decided>,
        iteration: usize,
    ) -> Self {
        let ToolCall { id, name, arguments } = call;
        let Finished { outcome, time, .. } = finished;
        let status = if outcome.is_ok() { CallStatus::Success } else { CallStatus::Error };
        Self { id, name, arguments, iteration, status, outcome, time, decided, inner_decisions: Vec::new() }
    }
}

/// One line that is safe to print, such as `add({"a": 1, "b": 2}) -> 3`.
impl fmt::Display for CallRecord {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short = |text| one_line(text, 300);
        write!(f, "{}({}) -> ", short(&self.name), json_line(&self.arguments, 300))?;
        if let Some(edited) = self.decided.as_ref().and_then(|decided| decided.decision.edited_arguments()) {
            write!(f, "edited to {} -> ", json_line(edited, 300))?;
        }
        match &self.outcome {
            Ok(output) => short(output.as_str()).fmt(f),
            Err(error) => write!(f, "error, {}: {}", error.kind(), short(error.message())),
        }
    }
}

impl fmt::Display for CallStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Success => "success",
            Self::Error => "error",
        })
    }
}

impl InnerDecision {
    /// The answer to a form of `call`, which is kept beside the decision about the call itself.
    pub(crate) fn about_form(call: &ToolCall, form: String, decided: Decided) -> Self {
        Self { call: ToolCall::new(format!("{}/form", call.id), &call.name, form), decided }
    }

    pub(super) fn is_about_form_of(&self, call: &ToolCall) -> bool {
        self.call.id.strip_prefix(&call.id) == Some("/form")
    }
}

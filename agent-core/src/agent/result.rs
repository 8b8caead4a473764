//! What a run gives back.

use std::error::Error;
use std::fmt;

use crate::message::Citation;
use crate::model::ModelError;
use crate::run::{CallRecord, Conversation, Metrics, State, Stop};

/// What a run did. A limit, a hook or a cancellation also gives one, so look at [`stop`](Self::stop).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunResult<T = String> {
    /// The text of the model's last reply, or the typed answer.
    pub output: T,
    /// Why the run stopped.
    pub stop: Stop,
    /// The reason that a hook gave for stopping it.
    pub reason: Option<String>,
    /// Every call, in the order that the model made them.
    pub tool_calls: Vec<CallRecord>,
    /// What the run cost.
    pub metrics: Metrics,
    /// The sources that hosted tools consulted.
    pub citations: Vec<Citation>,
    /// The history, with this run's part. It is valid to continue from, however the run ended.
    pub conversation: Conversation,
    /// The agent that the conversation was last handed to, if it was.
    pub handed_to: Option<String>,
    /// The id that tools, hooks and spans saw.
    pub run_id: String,
}

impl RunResult {
    pub(super) fn new(mut state: State, stop: Stop) -> Self {
        state.close_turn();
        Self {
            output: state.text,
            stop,
            reason: state.halt.and_then(|halt| halt.reason),
            tool_calls: state.records,
            metrics: state.metrics,
            citations: state.citations,
            conversation: state.conversation,
            handed_to: state.speaker,
            run_id: state.id.to_string(),
        }
    }

    pub(super) fn with_output<T>(self, output: T) -> RunResult<T> {
        let Self { stop, reason, tool_calls, metrics, citations, conversation, handed_to, run_id, .. } = self;
        RunResult { output, stop, reason, tool_calls, metrics, citations, conversation, handed_to, run_id }
    }
}

/// The output with any terminal commands escaped, and why the run stopped if the model did not finish.
impl fmt::Display for RunResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        agent_text::terminal::printable(&self.output).fmt(f)?;
        let gap = if self.output.is_empty() { "" } else { "\n" };
        if self.stop == Stop::Finished {
            Ok(())
        } else {
            write!(f, "{gap}[The run stopped because {}.]", self.stop)
        }
    }
}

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
    /// It could not begin, for example without a `#[context]` value. The model was not asked.
    Setup,
    /// A model request failed, after any retries.
    Model(ModelError),
    /// A typed answer was asked for, and the run stopped without one.
    NoAnswer,
}

impl RunError {
    pub(super) fn new(kind: RunErrorKind, message: String, partial: RunResult) -> Self {
        Self(Box::new(Failure { kind, message, partial }))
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

// `main` prints an error that it returns with `Debug`, and a whole history would bury the cause.
impl fmt::Debug for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for RunError {}

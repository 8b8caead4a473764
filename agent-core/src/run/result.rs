//! What a run gives back.

use std::fmt;

use super::{CallRecord, Conversation, Metrics, State, Stop};
use crate::message::{Citation, ToolCall};
use crate::tool::PendingCall;

/// What a run did. A limit, a hook or a cancellation also gives one, so look at [`stop`](Self::stop).
///
/// ```
/// use agent_core::Agent;
/// use agent_core::agent::Stop;
/// use agent_core::testing::ScriptedModel;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let agent = Agent::builder(ScriptedModel::new().text("Oslo.")).build()?;
/// let result = agent.run("Name a harbour").await?;
///
/// assert_eq!(result.stop, Stop::Finished);
/// assert_eq!(result.output, "Oslo.");
/// assert_eq!(result.metrics.total_cycles, 1);
/// # Ok(()) }
/// ```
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
    /// The calls that wait for a person, when the run is suspended.
    pub pending: Vec<PendingCall>,
    /// The calls of an unfinished run that have begun and are not safe to repeat.
    pub in_flight: Vec<ToolCall>,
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
    pub(crate) fn new(mut state: State, stop: Stop) -> Self {
        let can_go_on = matches!(stop, Stop::Suspended | Stop::Unfinished);
        let (pending, in_flight) =
            if can_go_on { (state.pending(), state.in_flight()) } else { Default::default() };
        state.close_turn_counting(!can_go_on);
        Self {
            output: state.answer.unwrap_or(state.text),
            pending: pending.into_iter().map(|found| found.call).collect(),
            in_flight: in_flight.into_iter().map(|found| found.call).collect(),
            stop,
            reason: state.halt.and_then(|halt| halt.reason),
            tool_calls: state.records,
            metrics: state.metrics,
            citations: state.citations,
            conversation: state.conversation,
            handed_to: state.active_agent,
            run_id: state.id.to_string(),
        }
    }

    pub(crate) fn with_output<T>(self, output: T) -> RunResult<T> {
        RunResult {
            output,
            stop: self.stop,
            reason: self.reason,
            tool_calls: self.tool_calls,
            pending: self.pending,
            in_flight: self.in_flight,
            metrics: self.metrics,
            citations: self.citations,
            conversation: self.conversation,
            handed_to: self.handed_to,
            run_id: self.run_id,
        }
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

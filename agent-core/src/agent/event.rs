//! What a run reports while it goes.

use std::sync::Arc;

use serde::Serialize;
use tokio::sync::mpsc;

use super::error::RunErrorKind;
use crate::message::ToolCall;
use crate::model::Usage;
use crate::run::{CallRecord, State, Stop};
use crate::tool::{PendingCall, Progress, ProgressSink};

/// Something that happened in a run. It serialises as `{"type": .., "data": ..}`, without the sources
/// of errors.
///
/// ```
/// use agent_core::agent::Event;
/// use agent_core::testing::ScriptedModel;
/// use agent_core::{Agent, tool, tools};
///
/// /// Read the height of the tide.
/// #[tool(read_only)]
/// fn tide() -> f64 { 1.5 }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let model = ScriptedModel::new().call("tide", "{}").text("It is 1.5 m.");
/// let agent = Agent::builder(model).tools(tools![tide]).build()?;
///
/// let mut called = Vec::new();
/// let mut stream = agent.run("How high is the tide?").stream();
/// while let Some(event) = stream.next().await {
///     match event {
///         Event::CallStarted(call) => called.push(call.name),
///         Event::Text(text) => print!("{text}"),
///         _ => {}
///     }
/// }
/// assert_eq!(called, ["tide"]);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", content = "data", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// More of the model's answer. Only in a streamed run.
    Text(String),
    /// More of its reasoning. Only in a streamed run.
    Reasoning(String),
    /// A call has been taken up. A refused call is reported too.
    CallStarted(ToolCall),
    /// A tool has said how it is going. Dropped while a stream's reader is behind.
    #[non_exhaustive]
    Progress {
        /// The call that it belongs to.
        call_id: String,
        /// What the tool said.
        progress: Progress,
    },
    /// A call has its result.
    CallFinished(CallRecord),
    /// A reply and all its calls have joined the history.
    #[non_exhaustive]
    CycleFinished {
        /// The cycle, counted from 1.
        cycle: usize,
        /// The run's tokens so far.
        usage: Usage,
    },
    /// The model is sent less of the conversation from now on. The conversation itself keeps everything.
    #[non_exhaustive]
    HistoryShortened {
        /// How many of its messages are not sent.
        messages_left_out: usize,
        /// How many of the results that are sent have been cut or replaced by a note.
        results_shortened: usize,
        /// Whether a summary stands in for the oldest messages.
        has_summary: bool,
    },
    /// Another agent has taken over the conversation.
    #[non_exhaustive]
    Handoff {
        /// Its name.
        agent: String,
    },
    /// Something happened in an agent that is being used as a tool, or in a tool that calls others.
    #[non_exhaustive]
    Nested {
        /// The call that asked the agent.
        call_id: String,
        /// The agent's name, or the tool's.
        agent: String,
        /// What happened there.
        event: Box<Event>,
    },
    /// The last event of a run.
    #[non_exhaustive]
    Finished {
        /// Why it stopped.
        stop: Stop,
        /// The text of the model's last reply, or the JSON of a typed answer. Empty if a hook stopped the run.
        output: String,
        /// The run's id. Empty if it could not begin.
        run_id: String,
        /// The calls that wait, if it is suspended.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pending: Vec<PendingCall>,
        /// What went wrong, if it failed.
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<EventError>,
    },
}

/// Why a run failed, as its last event says it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct EventError {
    /// `setup`, `store`, or the kind of a model's error, such as `rate_limit`.
    pub kind: String,
    /// The text of the run's error.
    pub message: String,
}

impl EventError {
    pub(super) fn new(kind: &RunErrorKind, message: &str) -> Self {
        let kind = match kind {
            RunErrorKind::Setup => "setup".into(),
            RunErrorKind::Store(_) => "store".into(),
            RunErrorKind::NoAnswer => "no_answer".into(),
            RunErrorKind::Model(error) => serde_json::json!(error.kind()).as_str().unwrap_or_default().into(),
        };
        Self { kind, message: message.to_owned() }
    }
}

pub(super) type Listener = Arc<dyn Fn(&Event) + Send + Sync>;

/// Where the events of one run go.
#[derive(Clone, Default)]
pub(super) struct Events {
    pub(super) listener: Option<Listener>,
    pub(super) stream: Option<mpsc::Sender<Event>>,
    /// The calls and agents that this run is inside, outermost first.
    within: Vec<(String, String)>,
    /// This run is an agent's that a call asked, and a hook on that call may hide what the agent says.
    pub(super) is_muted: bool,
}

impl Events {
    pub(super) fn is_streamed(&self) -> bool {
        self.stream.is_some()
    }

    pub(super) fn is_heard(&self) -> bool {
        self.listener.is_some() || self.is_streamed()
    }

    /// For the run of an agent that a call asks.
    pub(super) fn nested(&self, call_id: &str, agent: &str) -> Self {
        let mut nested = self.clone();
        nested.within.push((call_id.to_owned(), agent.to_owned()));
        nested
    }

    /// Waits while the stream's reader is behind.
    pub(super) async fn send(&self, make: impl FnOnce() -> Event) {
        if !self.is_heard() {
            return;
        }
        let event = self.heard(make());
        if let Some(stream) = &self.stream {
            // Boxed, or every run would carry room for this.
            let _ = Box::pin(stream.send(event)).await;
        }
    }

    /// `failure` is one that the state does not know of.
    pub(super) async fn finish(&self, state: &State, stop: Stop, failure: Option<EventError>) {
        self.send(|| {
            // A hook may have stopped the run for what that text says.
            let is_hidden = self.is_muted || stop == Stop::Hook;
            let output = if is_hidden { "" } else { state.answer.as_ref().unwrap_or(&state.text) };
            // The calls of an agent used as a tool are listed by the outermost run, under the ids that decide them.
            let is_decidable = stop == Stop::Suspended && self.within.is_empty();
            let pending =
                state.pending().into_iter().filter(|_| is_decidable).map(|found| found.call).collect();
            let model_error = state.halt.as_ref().and_then(|halt| halt.model_error.clone());
            let of_model = model_error
                .map(|error| EventError::new(&RunErrorKind::Model(error.clone()), &error.to_string()));
            Event::Finished {
                stop,
                output: output.to_owned(),
                run_id: state.id.to_string(),
                pending,
                error: failure.or(of_model),
            }
        })
        .await;
    }

    fn heard(&self, event: Event) -> Event {
        let event = self.within.iter().cloned().rfold(event, |event, (call_id, agent)| Event::Nested {
            call_id,
            agent,
            event: Box::new(event),
        });
        self.listener.iter().for_each(|listener| listener(&event));
        event
    }

    pub(super) fn progress_sink(&self) -> Option<ProgressSink> {
        let events = self.is_heard().then(|| self.clone())?;
        Some(Arc::new(move |call_id, progress| {
            let event = events.heard(Event::Progress { call_id: call_id.to_owned(), progress });
            let _ = events.stream.as_ref().map(|stream| stream.try_send(event).is_ok());
        }))
    }
}

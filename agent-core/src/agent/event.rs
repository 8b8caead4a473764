//! What a run reports while it goes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Serialize;
use tokio::sync::mpsc;

use crate::BoxFuture;
use crate::message::{Part, ToolCall};
use crate::model::{Delta, DeltaSink, Reply, Usage};
use crate::run::{CallRecord, State, Stop};
use crate::tool::{Progress, ProgressSink};

/// Something that happened in a run. It serialises as `{"type": .., "data": ..}`, without the sources
/// of errors.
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
    },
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

    pub(super) async fn finish(&self, state: &State, stop: Stop) {
        // A hook may have stopped the run for what that text says.
        let is_hidden = self.is_muted || stop == Stop::Hook;
        let output =
            || if is_hidden { String::new() } else { state.answer.as_ref().unwrap_or(&state.text).clone() };
        self.send(|| Event::Finished { stop, output: output() }).await;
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

    /// `is_held` keeps the reply back until it is [released](Deltas::release).
    pub(super) fn deltas(&self, is_held: bool) -> Option<Deltas<'_>> {
        self.is_streamed().then(|| Deltas { events: self, is_held, has_sent: AtomicBool::new(false) })
    }
}

/// Turns the pieces of one reply into events.
pub(super) struct Deltas<'a> {
    events: &'a Events,
    pub(super) is_held: bool,
    has_sent: AtomicBool,
}

impl Deltas<'_> {
    /// Sends the whole of a reply that was held, or whose model does not stream.
    pub(super) async fn release(&self, reply: &Reply) {
        if self.has_sent.load(Ordering::Relaxed) {
            return;
        }
        for part in &reply.parts {
            match part {
                Part::Text(text) => self.say(Event::Text(text.clone())).await,
                Part::Reasoning(text) => self.say(Event::Reasoning(text.clone())).await,
                _ => {}
            }
        }
    }

    async fn say(&self, event: Event) {
        if !self.events.is_muted {
            self.events.send(|| event).await;
        }
    }
}

impl DeltaSink for Deltas<'_> {
    fn send(&self, delta: Delta) -> BoxFuture<'_, ()> {
        if self.is_held {
            return Box::pin(async {});
        }
        self.has_sent.store(true, Ordering::Relaxed);
        Box::pin(self.say(match delta {
            Delta::Text(text) => Event::Text(text),
            Delta::Reasoning(text) => Event::Reasoning(text),
        }))
    }
}

//! A turn's items as chunks that versions 6 and 7 of the client both take.

use std::collections::HashMap;

use agent_core::agent::Stop;
use serde_json::{Value, json};

use super::history::{file, source};
use super::request::{Held, Shown};
use crate::serve::item::{Call, Ending, Item, Outcome, Request, without_nulls};
use crate::serve::sse::Encoder;

const WAITS_WITHIN: &str = "This call waits for a person.";

pub(super) struct Chunks {
    events: Vec<Value>,
    /// The calls that the client has.
    shown: Held,
    /// It has the turn's earlier steps, and adds to them.
    is_continuing: bool,
    /// The calls of this turn that have no result yet.
    open_calls: HashMap<String, Call>,
    /// `text` or `reasoning`.
    open_text: Option<&'static str>,
    texts: usize,
    is_step_open: bool,
    ends_with_calls: bool,
}

impl Encoder for Chunks {
    const LAST: Option<&'static str> = Some("[DONE]");

    fn encode(&mut self, item: Item, is_earlier: bool) {
        if is_earlier && self.is_continuing {
            return self.catch_up(item);
        }
        match item {
            Item::Step => self.begin_step(),
            Item::Text(delta) => self.text("text", delta),
            Item::Reasoning(delta) => self.text("reasoning", delta),
            Item::Call(call) => {
                if !self.shown.contains_key(&call.id) {
                    self.announce(&call);
                }
                self.open_calls.insert(call.id.clone(), call);
            }
            Item::Progress { call_id, progress } => {
                let data =
                    json!({ "toolCallId": call_id, "message": progress.message, "steps": progress.steps });
                self.events
                    .push(json!({ "type": "data-progress", "data": without_nulls(data), "transient": true }));
            }
            Item::Result(outcome) => self.settle(&outcome),
            Item::End(ending) => self.end(&ending),
        }
    }

    fn take_events(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.events)
    }
}

impl Chunks {
    pub(super) fn new(message_id: &str, held: Option<Held>) -> Self {
        Self {
            events: vec![json!({ "type": "start", "messageId": message_id })],
            is_continuing: held.is_some(),
            ends_with_calls: held.is_some(),
            shown: held.unwrap_or_default(),
            open_calls: HashMap::new(),
            open_text: None,
            texts: 0,
            is_step_open: false,
        }
    }

    /// The client lacks an earlier result if its last response broke off.
    fn catch_up(&mut self, item: Item) {
        match item {
            Item::Call(call) => drop(self.open_calls.insert(call.id.clone(), call)),
            Item::Result(outcome) => {
                self.open_calls.remove(&outcome.call_id);
                if self.shown.get(&outcome.call_id).is_some_and(|shown| !shown.state.starts_with("output")) {
                    self.settle(&outcome);
                }
            }
            _ => {}
        }
    }

    fn begin_step(&mut self) {
        self.end_step();
        self.events.push(json!({ "type": "start-step" }));
        self.is_step_open = true;
        self.ends_with_calls = false;
    }

    fn end_step(&mut self) {
        self.end_text();
        if std::mem::take(&mut self.is_step_open) {
            self.events.push(json!({ "type": "finish-step" }));
        }
    }

    fn text(&mut self, kind: &'static str, delta: String) {
        if self.open_text != Some(kind) {
            self.end_text();
            self.open_text = Some(kind);
            self.events.push(json!({ "type": format!("{kind}-start"), "id": self.texts.to_string() }));
        }
        self.events
            .push(json!({ "type": format!("{kind}-delta"), "id": self.texts.to_string(), "delta": delta }));
    }

    fn end_text(&mut self) {
        if let Some(kind) = self.open_text.take() {
            self.events.push(json!({ "type": format!("{kind}-end"), "id": self.texts.to_string() }));
            self.texts += 1;
        }
    }

    fn announce(&mut self, call: &Call) {
        self.end_text();
        self.ends_with_calls = true;
        self.shown.entry(call.id.clone()).or_default().state = "announced".into();
        let Call { id, name, .. } = call;
        if call.is_held {
            // These show the input without setting off `onToolCall`.
            let input = call.input().to_string();
            self.events.push(json!({ "type": "tool-input-start", "toolCallId": id, "toolName": name }));
            self.events
                .push(json!({ "type": "tool-input-delta", "toolCallId": id, "inputTextDelta": input }));
        } else {
            let input = call.input();
            self.events.push(
                json!({ "type": "tool-input-available", "toolCallId": id, "toolName": name, "input": input }),
            );
        }
    }

    fn settle(&mut self, outcome: &Outcome) {
        let id = &outcome.call_id;
        if let Some(call) = self.open_calls.remove(id).filter(|_| !self.shown.contains_key(id)) {
            self.announce(&call);
        }
        // It is inside another call, and only the client that was asked about it has it.
        let Some(shown) = self.shown.get(id) else { return };
        self.events.push(match outcome.is_error {
            // The client has a valid part only if its own denial is in it.
            true if shown.is_denied => json!({ "type": "tool-output-denied", "toolCallId": id }),
            true => json!({ "type": "tool-output-error", "toolCallId": id, "errorText": outcome.text }),
            false => json!({ "type": "tool-output-available", "toolCallId": id, "output": outcome.output() }),
        });
        self.events.extend(outcome.media.iter().map(file));
    }

    fn ask(&mut self, request: &Request) {
        let call = &request.call;
        let is_shown_right = match self.shown.get(&call.id) {
            Some(Shown { state, .. }) if state == "input-available" => true,
            Some(Shown { state, request_id, .. }) if state == "approval-requested" => {
                request_id.as_ref() == Some(&request.id)
            }
            Some(Shown { state, .. }) if state == "announced" => self
                .open_calls
                .get(&call.id)
                .is_some_and(|open| open.is_held == call.is_held && open.input() == call.input()),
            _ => false,
        };
        // A person decides about the arguments that the body will get, and hooks or defaults may have changed them.
        if !is_shown_right {
            self.announce(call);
        }
        if !request.takes_output() {
            self.events.push(
                json!({ "type": "tool-approval-request", "approvalId": request.id, "toolCallId": call.id }),
            );
        }
    }

    fn end(&mut self, ending: &Ending) {
        self.end_text();
        ending.requests.iter().for_each(|request| self.ask(request));
        if ending.requests.is_empty() {
            // A client whose message ends with settled calls sends it again by itself.
            if self.ends_with_calls && ending.error.is_none() {
                self.begin_step();
            }
        } else {
            self.stand_in_for_results(&ending.requests);
        }
        self.events.extend(ending.sources.iter().enumerate().map(source));
        self.end_step();
        let metadata = ending.metadata();
        let reason = match ending.stop {
            Stop::Finished => "stop",
            Stop::Suspended => "tool-calls",
            Stop::OutputLength => "length",
            _ => "other",
        };
        let last = match (&ending.error, ending.stop) {
            (Some(error), _) => json!({ "type": "error", "errorText": error }),
            (None, Stop::Cancelled) => json!({ "type": "abort" }),
            _ => {
                return self
                    .events
                    .push(json!({ "type": "finish", "finishReason": reason, "messageMetadata": metadata }));
            }
        };
        self.events.extend([json!({ "type": "message-metadata", "messageMetadata": metadata }), last]);
    }

    /// The client sends its decisions only once every call has one or has a result. So a call that waits for
    /// one inside it gets a result for now.
    fn stand_in_for_results(&mut self, requests: &[Request]) {
        let is_asked = |id: &String| requests.iter().any(|request| request.call.id == *id);
        for id in self.open_calls.keys().filter(|id| self.shown.contains_key(*id) && !is_asked(id)) {
            if self.shown[id].state != "approval-responded" {
                self.events.push(
                    json!({ "type": "tool-output-available", "toolCallId": id, "output": WAITS_WITHIN }),
                );
            }
        }
    }
}

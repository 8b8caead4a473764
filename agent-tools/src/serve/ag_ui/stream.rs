//! A turn's items as events.

use std::collections::HashMap;

use agent_core::agent::Stop;
use serde_json::{Value, json};

use super::request::RunInput;
use super::snapshot::{reply_id, result_content, result_id};
use crate::serve::item::{Call, Ending, Item, Outcome, Request, without_nulls};
use crate::serve::sse::Encoder;

pub(super) struct Events {
    events: Vec<Value>,
    run: RunInput,
    answer_id: String,
    /// The client has the turn's earlier steps.
    is_continuing: bool,
    step: usize,
    /// The calls that have no result yet.
    open_calls: HashMap<String, Call>,
    is_text_open: bool,
    open_reasoning: Option<String>,
    reasonings: usize,
}

impl Encoder for Events {
    const LAST: Option<&'static str> = None;

    fn encode(&mut self, item: Item, is_earlier: bool) {
        let is_known = is_earlier && self.is_continuing;
        match item {
            Item::Step => {
                self.end_texts();
                self.step += 1;
                self.reasonings = 0;
            }
            Item::Text(_) | Item::Reasoning(_) if is_known => {}
            Item::Text(delta) => self.text(delta),
            Item::Reasoning(delta) => self.reasoning(delta),
            Item::Call(call) => {
                // A client runs a call of its own tool that has no result, so a held one comes with its result.
                if !call.is_held && !is_known {
                    self.announce(&call);
                }
                self.open_calls.insert(call.id.clone(), call);
            }
            Item::Progress { call_id, progress } => {
                let value =
                    json!({ "toolCallId": call_id, "message": progress.message, "steps": progress.steps });
                self.push(json!({ "type": "CUSTOM", "name": "progress", "value": without_nulls(value) }));
            }
            Item::Result(outcome) => self.settle(&outcome),
            Item::End(ending) => self.end(&ending),
        }
    }

    fn take_events(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.events)
    }
}

impl Events {
    pub(super) fn new(mut run: RunInput, answer_id: &str, is_continuing: bool) -> Self {
        if !is_continuing {
            run.calls.clear();
            run.results.clear();
        }
        Self {
            events: vec![run.started()],
            run,
            answer_id: answer_id.to_owned(),
            is_continuing,
            step: 0,
            open_calls: HashMap::new(),
            is_text_open: false,
            open_reasoning: None,
            reasonings: 0,
        }
    }

    pub(super) fn push(&mut self, event: Value) {
        self.events.push(event);
    }

    fn reply_id(&self) -> String {
        reply_id(&self.answer_id, self.step)
    }

    fn text(&mut self, delta: String) {
        self.end_reasoning();
        let id = self.reply_id();
        if !std::mem::replace(&mut self.is_text_open, true) {
            self.push(json!({ "type": "TEXT_MESSAGE_START", "messageId": id, "role": "assistant" }));
        }
        self.push(json!({ "type": "TEXT_MESSAGE_CONTENT", "messageId": id, "delta": delta }));
    }

    fn reasoning(&mut self, delta: String) {
        if self.open_reasoning.is_none() {
            self.reasonings += 1;
            let id = format!("{}-reasoning-{}", self.reply_id(), self.reasonings);
            self.push(json!({ "type": "REASONING_START", "messageId": id }));
            self.push(json!({ "type": "REASONING_MESSAGE_START", "messageId": id, "role": "reasoning" }));
            self.open_reasoning = Some(id);
        }
        self.push(
            json!({ "type": "REASONING_MESSAGE_CONTENT", "messageId": self.open_reasoning, "delta": delta }),
        );
    }

    fn end_reasoning(&mut self) {
        if let Some(id) = self.open_reasoning.take() {
            self.push(json!({ "type": "REASONING_MESSAGE_END", "messageId": id }));
            self.push(json!({ "type": "REASONING_END", "messageId": id }));
        }
    }

    fn end_texts(&mut self) {
        self.end_reasoning();
        if std::mem::take(&mut self.is_text_open) {
            self.push(json!({ "type": "TEXT_MESSAGE_END", "messageId": self.reply_id() }));
        }
    }

    fn announce(&mut self, Call { id, name, arguments, .. }: &Call) {
        if !self.run.calls.insert(id.clone()) {
            return;
        }
        self.end_texts();
        let parent = self.reply_id();
        self.push(json!({ "type": "TOOL_CALL_START", "toolCallId": id, "toolCallName": name, "parentMessageId": parent }));
        self.push(json!({ "type": "TOOL_CALL_ARGS", "toolCallId": id, "delta": arguments }));
        self.push(json!({ "type": "TOOL_CALL_END", "toolCallId": id }));
    }

    fn settle(&mut self, outcome: &Outcome) {
        let id = &outcome.call_id;
        if let Some(call) = self.open_calls.remove(id) {
            self.announce(&call);
        }
        if self.run.calls.contains(id) && self.run.results.insert(id.clone()) {
            let message_id = result_id(&self.answer_id, id);
            let content = result_content(outcome);
            self.push(json!({ "type": "TOOL_CALL_RESULT", "messageId": message_id, "toolCallId": id, "content": content }));
        }
    }

    fn end(&mut self, ending: &Ending) {
        for request in ending.requests.iter().filter(|request| !request.call.is_held) {
            self.announce(&request.call);
        }
        self.end_texts();
        if let Some(error) = &ending.error {
            return self.push(json!({ "type": "RUN_ERROR", "message": error }));
        }
        let (tools, questions): (Vec<_>, Vec<_>) =
            ending.requests.iter().partition(|it| it.pending.is_external);
        let outcome = if !questions.is_empty() {
            json!({ "type": "interrupt", "interrupts": questions.into_iter().map(interrupt).collect::<Vec<_>>() })
        } else if !tools.is_empty() {
            json!({ "type": "success", "pendingToolCallIds": tools.iter().map(|it| &it.call.id).collect::<Vec<_>>() })
        } else {
            json!({ "type": if ending.stop == Stop::Cancelled { "cancelled" } else { "success" } })
        };
        let mut finished = self.run.finished(outcome);
        finished["result"] = ending.metadata();
        self.push(finished);
    }
}

fn interrupt(request: &Request) -> Value {
    let Request { id, call, pending } = request;
    let (message, schema) = match &pending.form {
        Some(form) => (json!(form.message), pending.is_question.then(|| form.schema.clone())),
        None if pending.is_question => (call.input()["question"].clone(), Some(json!({ "type": "string" }))),
        None => {
            // The call that the client has shows the model's arguments, and these are the ones that will be used.
            let question = Some(format!("Allow {}({})?", call.name, call.arguments));
            let lines: Vec<&str> = [&question, &pending.reason, &pending.preview]
                .into_iter()
                .flatten()
                .map(|it| &**it)
                .collect();
            (json!(lines.join("\n")), None)
        }
    };
    without_nulls(json!({
        "id": id,
        "reason": if pending.is_question { "input_required" } else { "tool_call" },
        "toolCallId": (!call.is_held).then_some(&call.id),
        "message": message,
        "responseSchema": schema,
        "expiresAt": request.expires_at(),
        "metadata": request.details(),
    }))
}

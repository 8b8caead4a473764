//! A stored conversation as AG-UI's messages, with the ids that they were streamed under.

use agent_core::Agent;
use agent_core::message::Content;
use serde_json::{Value, json};

use crate::serve::attachments;
use crate::serve::item::{Item, Outcome};
use crate::serve::transcript::{Narrator, Transcript, answer_id};

pub(super) fn reply_id(answer_id: &str, step: usize) -> String {
    format!("{answer_id}-{step}")
}

pub(super) fn result_id(answer_id: &str, call_id: &str) -> String {
    format!("{answer_id}-result-{call_id}")
}

/// The event for a result has no field that marks an error.
pub(super) fn result_content(outcome: &Outcome) -> String {
    if outcome.is_error { json!({ "error": outcome.text }).to_string() } else { outcome.text.clone() }
}

/// All that comes before the answer with this id.
pub(super) fn before(last_answer: &str, transcript: &Transcript, agent: &Agent) -> Vec<Value> {
    let exchanges: Vec<_> = transcript.exchanges().collect();
    let mut messages = Vec::new();
    for exchange in exchanges.iter().rev() {
        messages.push(json!({ "id": exchange.id, "role": "user", "content": content(exchange.prompt) }));
        let id = answer_id(&exchange.id);
        if id == last_answer {
            break;
        }
        add_answer(&mut messages, &id, Narrator::new(agent.clone()).read(transcript, exchange));
    }
    messages
}

fn content(prompt: &[Content]) -> Value {
    if let [Content::Text(text)] = prompt {
        return json!(text);
    }
    let parts = prompt.iter().filter_map(|content| match content {
        Content::Text(text) => Some(json!({ "type": "text", "text": text })),
        Content::Media(media) => Some(json!({
            "type": if media.is_image() { "image" } else { "document" },
            "source": { "type": "data", "value": attachments::to_base64(media), "mimeType": media.media_type() },
        })),
        _ => None,
    });
    parts.collect()
}

fn add_answer(messages: &mut Vec<Value>, id: &str, items: Vec<Item>) {
    for (step, items) in items.split(|item| matches!(item, Item::Step)).enumerate().skip(1) {
        let reply_id = reply_id(id, step);
        let mut text = String::new();
        let mut reasonings = 0;
        let mut calls = Vec::new();
        let mut results = Vec::new();
        for item in items {
            match item {
                Item::Text(more) => text += more,
                Item::Reasoning(content) => {
                    reasonings += 1;
                    let id = format!("{reply_id}-reasoning-{reasonings}");
                    messages.push(json!({ "id": id, "role": "reasoning", "content": content }));
                }
                Item::Call(call) => calls.push(json!({
                    "id": call.id,
                    "type": "function",
                    "function": { "name": call.name, "arguments": call.arguments },
                })),
                Item::Result(outcome) => results.push(json!({
                    "id": result_id(id, &outcome.call_id),
                    "role": "tool",
                    "toolCallId": outcome.call_id,
                    "content": result_content(outcome),
                })),
                _ => {}
            }
        }
        let mut reply = json!({ "id": reply_id, "role": "assistant" });
        if !text.is_empty() {
            reply["content"] = text.into();
        }
        if !calls.is_empty() {
            reply["toolCalls"] = calls.into();
        }
        messages.push(reply);
        messages.extend(results);
    }
}

//! A stored conversation as an array of `UIMessage`.

use std::collections::HashMap;

use agent_core::Agent;
use agent_core::message::{Citation, Content, Media};
use serde_json::{Value, json};

use crate::serve::attachments;
use crate::serve::item::{Call, Ending, Item, Outcome, without_nulls};
use crate::serve::transcript::{Narrator, Transcript, answer_id};

pub(in crate::serve) fn history(transcript: &Transcript, agent: &Agent) -> Vec<Value> {
    let mut messages = Vec::new();
    for exchange in transcript.exchanges() {
        let ending = transcript.ending(&exchange, agent);
        let parts = answer_parts(Narrator::new(agent.clone()).read(transcript, &exchange), &ending);
        if !parts.is_empty() {
            let metadata = ending.usage.map(|_| ending.metadata());
            let id = answer_id(&exchange.id);
            messages.push(without_nulls(
                json!({ "id": id, "role": "assistant", "parts": parts, "metadata": metadata }),
            ));
        }
        let parts: Vec<Value> = exchange.prompt.iter().filter_map(prompt_part).collect();
        messages.push(json!({ "id": exchange.id, "role": "user", "parts": parts }));
    }
    messages.reverse();
    messages
}

fn prompt_part(content: &Content) -> Option<Value> {
    match content {
        Content::Text(text) => Some(json!({ "type": "text", "text": text })),
        Content::Media(media) => {
            let mut part = file(media);
            part["filename"] = json!(media.name());
            Some(without_nulls(part))
        }
        _ => None,
    }
}

pub(super) fn file(media: &Media) -> Value {
    json!({ "type": "file", "mediaType": media.media_type(), "url": attachments::to_url(media) })
}

pub(super) fn source((position, citation): (usize, &Citation)) -> Value {
    let id = position.to_string();
    let Citation { source, title, .. } = citation;
    // A page makes a link of the first kind.
    if source.starts_with("https://") || source.starts_with("http://") {
        return without_nulls(json!({ "type": "source-url", "sourceId": id, "url": source, "title": title }));
    }
    let title = title.as_ref().unwrap_or(source);
    json!({ "type": "source-document", "sourceId": id, "mediaType": "application/octet-stream", "title": title })
}

fn answer_parts(items: Vec<Item>, ending: &Ending) -> Vec<Value> {
    let mut parts = Vec::new();
    let mut positions = HashMap::new();
    for item in items {
        match item {
            Item::Step => parts.push(json!({ "type": "step-start" })),
            Item::Text(text) => parts.push(json!({ "type": "text", "text": text, "state": "done" })),
            Item::Reasoning(text) => {
                parts.push(json!({ "type": "reasoning", "text": text, "state": "done" }))
            }
            Item::Call(call) => {
                positions.insert(call.id.clone(), parts.len());
                parts.push(call_part(&call));
            }
            Item::Result(outcome) => {
                if let Some(position) = positions.get(&outcome.call_id) {
                    settle(&mut parts[*position], &outcome);
                }
                parts.extend(outcome.media.iter().map(file));
            }
            Item::Progress { .. } | Item::End(_) => {}
        }
    }
    for request in &ending.requests {
        let mut part = call_part(&request.call);
        if !request.takes_output() {
            part["state"] = "approval-requested".into();
            part["approval"] = json!({ "id": request.id });
        }
        parts.push(part);
    }
    parts.extend(ending.sources.iter().enumerate().map(source));
    parts
}

fn call_part(call: &Call) -> Value {
    let state = if call.is_held { "input-streaming" } else { "input-available" };
    json!({ "type": format!("tool-{}", call.name), "toolCallId": call.id, "state": state, "input": call.input() })
}

fn settle(part: &mut Value, outcome: &Outcome) {
    let (state, field, value) = match outcome.is_error {
        true if outcome.is_denial() => (
            "output-denied",
            "approval",
            json!({ "id": outcome.call_id, "approved": false, "reason": outcome.text }),
        ),
        true => ("output-error", "errorText", json!(outcome.text)),
        false => ("output-available", "output", outcome.output()),
    };
    part["state"] = state.into();
    part[field] = value;
}

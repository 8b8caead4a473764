//! A reply from Chat Completions. A whole one is read as a stream of one chunk.

use std::collections::HashMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::reply::{CallFragment, Chunk, Fragment};
use crate::message::{Citation, Native, Part, ToolCall};
use crate::model::{Finish, Reply};
use crate::provider::wire::{
    Decoder, Deltas, Event, Failure, Flow, Note, arguments_text, bad_response, cut_off, parse, refusal,
};

#[derive(Default)]
pub(super) struct ChatDecoder<'a> {
    api: &'a str,
    reply: Reply,
    text: String,
    reasoning: String,
    /// The field that the reasoning came in, and goes back in.
    reasoning_field: Option<&'static str>,
    /// OpenRouter's signed reasoning.
    details: Vec<Value>,
    /// Gemini's signature.
    extra_content: Option<Value>,
    refusal: String,
    calls: Vec<(ToolCall, Option<Value>)>,
    /// The position in `calls` of the latest call with each index.
    positions: HashMap<Option<i64>, usize>,
    citations: Vec<Citation>,
    finish_reason: Option<String>,
    has_choice: bool,
    is_done: bool,
}

impl<'a> ChatDecoder<'a> {
    pub(super) fn new(api: &'a str) -> Self {
        Self { api, ..Self::default() }
    }

    fn chunk(&mut self, json: &str, is_whole: bool, deltas: &mut Deltas) -> Result<Flow, Failure> {
        let chunk: Chunk<'_> = parse(json)?;
        if chunk.error.is_some() || chunk.object.is_some_and(|object| object.get() == r#""error""#) {
            return Err(Failure::reported(None, json));
        }
        let text = |raw: Option<&RawValue>| {
            serde_json::from_str(raw?.get()).ok().filter(|text: &String| !text.is_empty())
        };
        self.reply.id = self.reply.id.take().or_else(|| text(chunk.id));
        self.reply.model = self.reply.model.take().or_else(|| text(chunk.model));
        if let Some(usage) = chunk.usage.or(chunk.x_groq.and_then(|groq| groq.usage)) {
            self.reply.usage = usage.into();
        }
        let Some(choice) = chunk.choices.into_iter().find(|choice| choice.index == 0) else {
            return Ok(Flow::Idle);
        };
        if let Some(error) = choice.error {
            return Err(Failure::reported(None, error.get()));
        }
        self.has_choice = true;
        self.finish_reason =
            choice.finish_reason.filter(|reason| !reason.is_empty()).or(self.finish_reason.take());
        let fragment =
            if is_whole { choice.message.or(choice.delta) } else { choice.delta.or(choice.message) };
        if let Some(fragment) = fragment {
            self.add(fragment, is_whole, deltas)?;
        }
        Ok(Flow::Progress)
    }

    fn add(&mut self, fragment: Fragment<'_>, is_whole: bool, deltas: &mut Deltas) -> Result<(), Failure> {
        // A server that sends both fields sends the same text in each.
        let fields = [("reasoning_content", &fragment.reasoning_content), ("reasoning", &fragment.reasoning)];
        let sent = fields.into_iter().filter_map(|(field, value)| Some((field, value.as_str()?)));
        if let Some((field, text)) = sent.min_by_key(|(_, text)| text.is_empty()) {
            if self.reasoning.is_empty() {
                self.reasoning_field = Some(field);
            }
            self.add_reasoning(text, deltas);
        }
        self.add_content(&fragment.content, deltas);
        self.refusal.push_str(&fragment.refusal);
        self.extra_content = fragment.extra_content.or(self.extra_content.take());
        for detail in fragment.reasoning_details {
            self.add_detail(detail, is_whole);
        }
        for cited in fragment.annotations.iter().map(|annotation| &annotation["url_citation"]) {
            self.citations.extend(Citation::read(cited, "url", "title", "content"));
        }
        fragment.tool_calls.into_iter().try_for_each(|call| self.add_call(call, is_whole))
    }

    fn add_reasoning(&mut self, text: &str, deltas: &mut Deltas) {
        self.reasoning.push_str(text);
        deltas.reasoning(text);
    }

    /// Mistral's reasoning models send a list of typed pieces in place of a string.
    fn add_content(&mut self, content: &Value, deltas: &mut Deltas) {
        for piece in content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice) {
            for thought in piece["thinking"].as_array().into_iter().flatten() {
                self.add_reasoning(thought["text"].as_str().unwrap_or_default(), deltas);
            }
            if let Some(text) = piece.as_str().or(piece["text"].as_str()) {
                self.text.push_str(text);
                deltas.text(text);
            }
        }
    }

    /// A streamed block of reasoning comes in fragments, and is over once it is signed.
    fn add_detail(&mut self, detail: Map<String, Value>, is_whole: bool) {
        let continues = |last: &Map<String, Value>| {
            ["type", "index"].iter().all(|key| last.get(*key) == detail.get(*key))
                && !last.contains_key("data")
                && last.get("signature").and_then(Value::as_str).is_none_or(str::is_empty)
        };
        let Some(last) = self
            .details
            .last_mut()
            .and_then(Value::as_object_mut)
            .filter(|last| !is_whole && continues(last))
        else {
            return self.details.push(detail.into());
        };
        for (key, value) in detail {
            match (last.get_mut(&key), value) {
                (Some(Value::String(own)), Value::String(more)) if key == "text" || key == "summary" => {
                    own.push_str(&more)
                }
                (Some(_), Value::Null) => {}
                (_, value) => _ = last.insert(key, value),
            }
        }
    }

    fn add_call(&mut self, fragment: CallFragment<'_>, is_whole: bool) -> Result<(), Failure> {
        let id = fragment.id;
        let name = fragment.function.name;
        let arguments = match fragment.function.arguments.map(RawValue::get) {
            Some(quoted) if quoted.starts_with('"') => parse(quoted)?,
            // Some servers send the object itself.
            other => other.unwrap_or_default().to_owned(),
        };
        // Some servers give every call index 0 or none, and some repeat the id or name in each fragment.
        let starts_another = |call: &ToolCall| {
            if name.is_empty() || call.name.is_empty() {
                false
            } else if id.is_empty() || id == call.id {
                let is_whole = || {
                    call.arguments.trim_end().ends_with('}') && parse::<&RawValue>(&call.arguments).is_ok()
                };
                let is_announcement = !id.is_empty() && call.arguments == "{}";
                name != call.name || arguments.starts_with('{') && !is_announcement && is_whole()
            } else {
                true
            }
        };
        let by_id = || self.calls.iter().rposition(|(call, _)| call.id == id);
        let known = (fragment.index.is_none() && !id.is_empty() && name.is_empty()).then(by_id).flatten();
        let latest = self.calls.len().checked_sub(1).filter(|_| fragment.index.is_none());
        let position = match known.or(latest).or(self.positions.get(&fragment.index).copied()) {
            Some(position) if !is_whole && !starts_another(&self.calls[position].0) => position,
            _ => {
                self.positions.insert(fragment.index, self.calls.len());
                self.calls.push((ToolCall::new("", "", ""), None));
                self.calls.len() - 1
            }
        };
        let (call, extra) = &mut self.calls[position];
        for (own, sent) in [(&mut call.id, id), (&mut call.name, name)] {
            if own.is_empty() {
                *own = sent;
            }
        }
        // Some servers announce a call with an empty object, and then send its real arguments.
        if call.arguments == "{}" && arguments.starts_with('{') {
            call.arguments.clear();
        }
        call.arguments.push_str(&arguments);
        *extra = fragment.extra_content.or(extra.take());
        Ok(())
    }

    /// The fields that go back in the assistant's message.
    fn native_fields(&mut self) -> Map<String, Value> {
        let mut fields = Map::new();
        if !self.details.is_empty() {
            fields.insert("reasoning_details".into(), std::mem::take(&mut self.details).into());
        } else if let Some(field) = self.reasoning_field {
            fields.insert(field.into(), self.reasoning.as_str().into());
        }
        fields.extend(self.extra_content.take().map(|extra| ("extra_content".into(), extra)));
        fields
    }
}

impl Decoder for ChatDecoder<'_> {
    fn whole(&mut self, body: &str, deltas: &mut Deltas) -> Result<(), Failure> {
        self.is_done = true;
        self.chunk(body, true, deltas).map(drop)
    }

    fn event(&mut self, event: Event<'_>, deltas: &mut Deltas) -> Result<Flow, Failure> {
        match (event.name, event.data) {
            (_, "[DONE]") => {
                self.is_done = true;
                Ok(Flow::End)
            }
            ("error", data) => Err(Failure::reported(None, data)),
            ("" | "message", data) => self.chunk(data, false, deltas),
            (_, data) if data.contains("\"choices\"") => self.chunk(data, false, deltas),
            _ => Ok(Flow::Idle),
        }
    }

    fn finish(mut self: Box<Self>) -> Result<Reply, Failure> {
        self.reply.finish = match self.finish_reason.as_deref() {
            None if !self.is_done => return Err(cut_off()),
            _ if !self.has_choice => return Err(bad_response("the reply has no choices in it")),
            _ if !self.refusal.is_empty() => return Err(refusal(&self.refusal)),
            Some("content_filter") => return Err(refusal("a content filter stopped the reply")),
            Some("error" | "abort" | "insufficient_system_resource") => return Err(cut_off()),
            Some("tool_calls" | "function_call") if self.calls.is_empty() && self.text.is_empty() => {
                return Err(bad_response("the reply says that it calls a tool, but has no `tool_calls`"));
            }
            Some("length" | "model_length" | "max_tokens") => Finish::Length,
            _ => Finish::Complete,
        };
        let native = self.native_fields();
        let Self { api, mut reply, text, reasoning, calls, citations, .. } = *self;
        let parts = &mut reply.parts;
        parts.extend((!reasoning.is_empty()).then_some(Part::Reasoning(reasoning)));
        parts.extend((!native.is_empty()).then(|| Part::Native(Native::new(api, native.into()))));
        parts.extend((!text.is_empty()).then_some(Part::Text(text)));
        parts.extend(citations.into_iter().map(Part::Citation));
        for (mut call, extra) in calls {
            parts.extend(extra.map(|extra| Note::ForCall.part(api, json!({"extra_content": extra}))));
            call.arguments = arguments_text(call.arguments);
            parts.push(Part::ToolCall(call));
        }
        Ok(reply)
    }
}

//! A reply from Chat Completions. A whole one is read as a stream of one chunk.

use serde_json::{Map, Value};

use super::calls::Calls;
use crate::provider::api::{Decoder, Flow};
use crate::provider::assembler::{Assembler, Ending};
use crate::provider::openai;
use crate::provider::wire::{Event, Failure, Raw, bad_response, cut_off, refusal, unknown_ending};

/// The block that has all but the calls, which is the first.
const MESSAGE: usize = 0;

#[derive(Default)]
pub(super) struct ChatDecoder {
    /// The field that the reasoning came in, and goes back in.
    reasoning_field: Option<&'static str>,
    /// OpenRouter's signed reasoning.
    details: Vec<Map<String, Value>>,
    /// Gemini's signature.
    extra_content: Option<Value>,
    refusal: String,
    calls: Calls,
    is_done: bool,
}

impl ChatDecoder {
    fn chunk(&mut self, json: &str, is_whole: bool, out: &mut Assembler<'_>) -> Result<Flow, Failure> {
        let [id, model, object, error, choices, usage, groq] =
            Raw::new(json).fields(["id", "model", "object", "error", "choices", "usage", "x_groq"])?;
        if error.is_set() || object.label() == "error" {
            return self.error(json, out);
        }
        out.identify(id, model);
        let usage = usage.or(groq.get("usage"));
        if usage.is_set() {
            out.usage = openai::usage(usage);
        }
        let mut flow = Flow::Idle;
        let names = ["index", "message", "delta", "finish_reason", "error"];
        choices.each_object(names, |[index, message, delta, reason, error]| {
            // Some gateways put the text in one choice and the calls in the next, so only the index rules one out.
            if index.index()?.unwrap_or(0) != 0 {
                return Ok(());
            }
            if error.is_set() {
                return Err(Failure::reported(None, error.json()));
            }
            flow = Flow::Begun;
            if out.blocks.is_empty() {
                out.push()?;
            }
            if is_whole {
                self.add(message.or(delta), true, out)?;
            } else {
                self.add(delta, false, out)?;
                self.add_summary(message, delta.is_set(), out)?;
            }
            ending(&reason.text()?)?.into_iter().for_each(|ending| out.end(ending));
            Ok(())
        })?;
        Ok(flow)
    }

    fn error(&mut self, json: &str, out: &mut Assembler<'_>) -> Result<Flow, Failure> {
        if self.salvage(json, out)? { Ok(Flow::End) } else { Err(Failure::reported(None, json)) }
    }

    /// Adds a message, or a piece of one.
    fn add(&mut self, message: Raw<'_>, is_whole: bool, out: &mut Assembler<'_>) -> Result<(), Failure> {
        let [content, long_reasoning, short_reasoning, details, refusal, calls, old_call, annotations, extra] =
            message.fields([
                "content",
                "reasoning_content",
                "reasoning",
                "reasoning_details",
                "refusal",
                "tool_calls",
                "function_call",
                "annotations",
                "extra_content",
            ])?;
        // A server that sends both fields sends the same text in each.
        let fields = [("reasoning_content", long_reasoning), ("reasoning", short_reasoning)];
        let sent = fields.into_iter().filter(|(_, text)| text.is_text());
        if let Some((field, text)) = sent.min_by_key(|(_, text)| text.json() == r#""""#) {
            if out.blocks[MESSAGE].reasoning.is_empty() {
                self.reasoning_field = Some(field);
            }
            out.reasoning(MESSAGE, &text.text()?)?;
        }
        if content.is_list() {
            content.each(|piece| add_content(piece, out))
        } else {
            add_content(content, out)
        }?;
        let refusal = refusal.text()?;
        out.grow(refusal.len())?;
        self.refusal.push_str(&refusal);
        if extra.is_set() {
            self.extra_content = Some(out.allowance.keep(extra)?);
        }
        details.each(|detail| self.add_detail(detail, is_whole, out))?;
        annotations
            .each(|note| out.cite(MESSAGE, note.get("url_citation").citation("url", "title", "content")))?;
        if !old_call.get("name").label().is_empty() && !calls.is_set() {
            return Err(bad_response(
                "the reply has a call in the retired `function_call`, and no `tool_calls`",
            ));
        }
        calls.each(
            |call| if is_whole { self.calls.add_whole(call, out) } else { self.calls.add_piece(call, out) },
        )
    }

    /// A chunk may have the message so far, beside its delta or in place of one.
    fn add_summary(
        &mut self,
        message: Raw<'_>,
        has_delta: bool,
        out: &mut Assembler<'_>,
    ) -> Result<(), Failure> {
        if !message.is_set() {
            return Ok(());
        }
        let [content, calls] = message.fields(["content", "tool_calls"])?;
        let content = content.label();
        let known = &out.blocks[MESSAGE].text;
        match content.strip_prefix(known.as_str()) {
            Some(more) if has_delta || !known.is_empty() => out.text(MESSAGE, more)?,
            _ if !has_delta => return self.add(message, false, out),
            _ => {}
        }
        // Without an id, a call could not be told from the same one in a delta.
        let is_first = out.latest_call().is_none();
        calls.each(|call| {
            let can_be_told = is_first || !has_delta || !call.get("id").label().is_empty();
            if can_be_told { self.calls.add_piece(call, out) } else { Ok(()) }
        })
    }

    /// A streamed block of reasoning comes in fragments, and is over once it is signed.
    fn add_detail(&mut self, json: Raw<'_>, is_whole: bool, out: &mut Assembler<'_>) -> Result<(), Failure> {
        let Value::Object(detail) = out.allowance.glance(json.json())? else {
            return Err(bad_response("the reply has `reasoning_details` that are not objects"));
        };
        let continues = |last: &&mut Map<String, Value>| {
            ["type", "index"].iter().all(|key| last.get(*key) == detail.get(*key))
                && !last.contains_key("data")
                && last.get("signature").and_then(Value::as_str).is_none_or(str::is_empty)
        };
        let Some(last) = self.details.last_mut().filter(|_| !is_whole).filter(continues) else {
            self.details.push(detail);
            return out.allowance.spend_on_tree(json.json());
        };
        let mut is_new = false;
        for (key, value) in detail {
            match (last.get_mut(&key), value) {
                (Some(Value::String(own)), Value::String(more)) if key == "text" || key == "summary" => {
                    out.grow(more.len())?;
                    own.push_str(&more);
                }
                (Some(own), value) if value.is_null() || *own == value => {}
                (_, value) => {
                    is_new = true;
                    last.insert(key, value);
                }
            }
        }
        if is_new { out.allowance.spend_on_tree(json.json()) } else { Ok(()) }
    }
}

/// Mistral's reasoning models send a list of typed pieces in place of a string.
fn add_content(piece: Raw<'_>, out: &mut Assembler<'_>) -> Result<(), Failure> {
    if piece.is_text() {
        return out.text(MESSAGE, &piece.text()?);
    }
    let [thinking, text] = piece.fields(["thinking", "text"])?;
    if thinking.is_list() {
        thinking.each(|thought| out.reasoning(MESSAGE, &thought.get("text").text()?))?;
    } else {
        out.reasoning(MESSAGE, &thinking.label())?;
    }
    out.text(MESSAGE, &text.text()?)
}

/// Gateways pass on the reasons of the servers behind them.
fn ending(reason: &str) -> Result<Option<Ending>, Failure> {
    Ok(Some(match reason.to_ascii_lowercase().as_str() {
        "" | "null" => return Ok(None),
        "stop" | "eos" | "eos_token" | "end" | "end_turn" | "stop_sequence" | "complete" => Ending::Complete,
        "tool_calls" | "tool_call" | "tool_use" | "function_call" => Ending::Calls,
        "length" | "model_length" | "max_tokens" => Ending::Length,
        "content_filter" | "refusal" | "safety" | "sensitive" => {
            return Err(refusal("a content filter stopped the reply"));
        }
        "error" | "abort" | "insufficient_system_resource" => return Err(cut_off()),
        _ => return Err(unknown_ending(reason)),
    }))
}

impl Decoder for ChatDecoder {
    fn whole(&mut self, body: &str, out: &mut Assembler<'_>) -> Result<(), Failure> {
        self.is_done = true;
        self.chunk(body, true, out).map(drop)
    }

    fn event(&mut self, event: Event<'_>, out: &mut Assembler<'_>) -> Result<Flow, Failure> {
        match (event.name, event.data) {
            (_, "[DONE]") => {
                self.is_done = true;
                Ok(Flow::End)
            }
            ("error", data) => self.error(data, out),
            ("" | "message", data) => self.chunk(data, false, out),
            (_, data) if data.contains("\"choices\"") => self.chunk(data, false, out),
            _ => Ok(Flow::Idle),
        }
    }

    fn finish(&mut self, out: &mut Assembler<'_>) -> Result<(), Failure> {
        // Many compatible servers give no reason, and only say that they are done.
        if self.is_done {
            out.end(Ending::Complete);
        }
        out.ending().ok_or_else(cut_off)?;
        let message = out.blocks.first_mut().ok_or_else(|| bad_response("the reply has no choices in it"))?;
        if !self.refusal.is_empty() {
            return Err(refusal(&self.refusal));
        }
        let mut fields = Map::new();
        if !self.details.is_empty() {
            fields.insert("reasoning_details".into(), self.details.drain(..).map(Value::Object).collect());
        } else if let Some(field) = self.reasoning_field {
            fields.insert(field.into(), message.reasoning.as_str().into());
        }
        fields.extend(self.extra_content.take().map(|extra| ("extra_content".into(), extra)));
        message.natives.extend((!fields.is_empty()).then(|| fields.into()));
        Ok(())
    }

    /// Groq checks calls itself, and sends a faulty one inside an error. As a reply it is checked
    /// here like any other, and the model is told what to correct.
    fn salvage(&mut self, error: &str, out: &mut Assembler<'_>) -> Result<bool, Failure> {
        let fields = Raw::new(error).get("error");
        if fields.get("code").label() != "tool_use_failed" {
            return Ok(false);
        }
        let written = fields.get("failed_generation").label();
        let [name, arguments] = Raw::new(&written).fields(["name", "arguments"]).unwrap_or_default();
        if !name.is_text() || !arguments.is_set() {
            return Err(bad_response(Failure::reported(None, error).message).transient());
        }
        if out.blocks.is_empty() {
            out.push()?;
        }
        out.whole_call(None, "", &name.text()?, &arguments.arguments()?)?;
        out.end(Ending::Calls);
        Ok(true)
    }
}

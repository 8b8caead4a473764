//! A reply from Ollama's chat API: JSON objects, of which the last says that it is done.

use serde_json::json;

use crate::model::Usage;
use crate::provider::api::{Decoder, Flow};
use crate::provider::assembler::{Assembler, Ending};
use crate::provider::wire::{
    Event, Failure, Framing, Nesting, OnEvent, Raw, bad_response, cut_off, parse_text, unknown_ending,
};

/// The block that has all but the calls, which is the first.
const MESSAGE: usize = 0;

pub(super) struct OllamaDecoder;

impl Decoder for OllamaDecoder {
    fn whole(&mut self, body: &str, out: &mut Assembler<'_>) -> Result<(), Failure> {
        self.event(Event { name: "", data: body }, out).map(drop)
    }

    fn event(&mut self, event: Event<'_>, out: &mut Assembler<'_>) -> Result<Flow, Failure> {
        let [model, message, done, reason, input, output, error] = Raw::new(event.data).fields([
            "model",
            "message",
            "done",
            "done_reason",
            "prompt_eval_count",
            "eval_count",
            "error",
        ])?;
        if error.is_set() {
            return Err(Failure::reported(None, event.data));
        }
        if !message.or(done).is_set() {
            return Err(bad_response(
                "the reply is not from Ollama: for a compatible server, use openai-chat/",
            ));
        }
        if out.blocks.is_empty() {
            out.push()?;
        }
        out.identify(Raw::default(), model);
        let [thinking, content, calls] = message.fields(["thinking", "content", "tool_calls"])?;
        out.reasoning(MESSAGE, &thinking.text()?)?;
        out.text(MESSAGE, &content.text()?)?;
        calls.each(|call| {
            let [id, function] = call.fields(["id", "function"])?;
            let [index, name, arguments] = function.fields(["index", "name", "arguments"])?;
            out.whole_call(index.index()?, &id.text()?, &name.text()?, &arguments.arguments()?).map(drop)
        })?;
        if !done.is_true() {
            return Ok(Flow::Begun);
        }
        out.usage = Usage::new(input.count().unwrap_or(0), output.count().unwrap_or(0));
        out.end(match &*reason.text()? {
            "" | "stop" => Ending::Complete,
            "length" => Ending::Length,
            other => return Err(unknown_ending(other)),
        });
        Ok(Flow::End)
    }

    fn finish(&mut self, out: &mut Assembler<'_>) -> Result<(), Failure> {
        if let Some(message) = out.blocks.first_mut().filter(|message| !message.reasoning.is_empty()) {
            message.natives.push(json!({"thinking": message.reasoning}));
        }
        Ok(())
    }
}

/// Cuts where an object closes, since a proxy may spread one over several lines.
#[derive(Default)]
pub(super) struct Objects {
    nesting: Nesting,
    object: Vec<u8>,
}

impl Framing for Objects {
    fn push(&mut self, bytes: Option<&[u8]>, on_event: &mut OnEvent<'_>) -> Result<(), Failure> {
        let Some(bytes) = bytes else {
            return if self.object.trim_ascii().is_empty() { Ok(()) } else { Err(cut_off()) };
        };
        for &byte in bytes {
            self.object.push(byte);
            self.nesting.push(byte);
            if self.nesting.is_closed() {
                let Self { object, .. } = std::mem::take(self);
                on_event(Event { name: "", data: parse_text(object.trim_ascii())? })?;
            }
        }
        Ok(())
    }
}

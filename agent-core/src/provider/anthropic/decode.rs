//! A reply from the Messages API.

use serde_json::{Value, json};

use crate::message::Citation;
use crate::model::Usage;
use crate::provider::api::{Decoder, Flow};
use crate::provider::assembler::{Assembler, Ending, Place};
use crate::provider::claude;
use crate::provider::wire::{Event, Failure, Raw, bad_response, cut_off, odd_stream};

#[derive(Default)]
pub(super) struct MessageDecoder {
    /// Fresh input, input read from a cache and written to one, output, and thinking.
    counts: [u64; 5],
    is_done: bool,
}

impl MessageDecoder {
    /// Says whether the message had a list of content.
    fn message(&mut self, message: Raw<'_>, out: &mut Assembler<'_>) -> Result<bool, Failure> {
        let [id, model, content, error, usage] =
            message.fields(["id", "model", "content", "error", "usage"])?;
        if error.is_set() {
            return Err(Failure::reported(None, message.json()));
        }
        out.begin()?;
        out.identify(id, model);
        let mut index = 0;
        content.each(|block| {
            start_block(Some(index), block, out)?;
            out.close(Some(index));
            index += 1;
            Ok(())
        })?;
        self.count(usage, out);
        stop(message, out)?;
        Ok(content.is_set())
    }

    /// Later counts are totals, and leave out what has not changed.
    fn count(&mut self, usage: Raw<'_>, out: &mut Assembler<'_>) {
        let sent = [
            usage.get("input_tokens").count().filter(|count| *count > 0),
            usage.get("cache_read_input_tokens").count(),
            usage.get("cache_creation_input_tokens").count(),
            usage.get("output_tokens").count(),
            usage.get("output_tokens_details").get("thinking_tokens").count(),
        ];
        for (own, sent) in self.counts.iter_mut().zip(sent) {
            *own = sent.unwrap_or(*own);
        }
        let [input @ .., output, reasoning_tokens] = self.counts;
        out.usage = Usage { reasoning_tokens, ..claude::usage(input, output) };
    }
}

fn stop(fields: Raw<'_>, out: &mut Assembler<'_>) -> Result<(), Failure> {
    let [reason, details] = fields.fields(["stop_reason", "stop_details"])?;
    claude::end(&reason.text()?, &details.get("explanation").label(), out)
}

fn start_block(place: Place, json: Raw<'_>, out: &mut Assembler<'_>) -> Result<(), Failure> {
    let [kind, id, name, input, text, thinking, citations] =
        json.fields(["type", "id", "name", "input", "text", "thinking", "citations"])?;
    let kind = kind.text()?;
    let block = out.open(place)?;
    if kind.ends_with("tool_use") || input.is_set() {
        out.start_call(block, place, &id.text()?, &name.text()?);
        // A streamed call begins with an empty input, which says nothing.
        if input.json() != "{}" {
            out.arguments(block, input.json(), false)?;
        }
    }
    match &*kind {
        "" => return Err(odd_stream("it has a block without a type")),
        "text" => {
            out.text(block, &text.text()?)?;
            return citations.each(|cited| cite(block, cited, out));
        }
        "tool_use" => return Ok(()),
        "thinking" => out.reasoning(block, &thinking.text()?)?,
        // The citations of a fetched page point to it only by its position.
        "web_fetch_tool_result" => {
            let page = json.get("content");
            let title =
                Some(page.get("content").get("title").label().into_owned()).filter(|it| !it.is_empty());
            out.cite(block, page.citation("url", "title", "quote").map(|cited| Citation { title, ..cited }))?;
        }
        _ => {}
    }
    out.native(block, json)
}

fn extend_block(place: Place, delta: Raw<'_>, out: &mut Assembler<'_>) -> Result<(), Failure> {
    let [kind, text, thinking, signature, arguments, citation] =
        delta.fields(["type", "text", "thinking", "signature", "partial_json", "citation"])?;
    if arguments.is_set() {
        let piece = arguments.arguments()?;
        if piece.is_empty() {
            return Ok(());
        }
        let block = out.call_for(place)?;
        return out.arguments(block, &piece, false);
    }
    let block = out.at(place).ok_or_else(|| odd_stream("it has a delta for a block that never began"))?;
    if kind.label() == "input_json_delta" || out.call(block).is_some() && !text.is_set() {
        return Err(odd_stream("it has a delta for a call, with no arguments in it"));
    }
    out.text(block, &text.text()?)?;
    out.reasoning(block, &thinking.text()?)?;
    if signature.is_set() {
        let signature = signature.text()?;
        out.grow(signature.len())?;
        match out.blocks[block].natives.first_mut().map(|native| &mut native["signature"]) {
            Some(Value::String(start)) => start.push_str(&signature),
            Some(none) => *none = signature.into(),
            None => {}
        }
    }
    if citation.is_set() { cite(block, citation, out) } else { Ok(()) }
}

/// A citation goes back with its text, as it came.
fn cite(block: usize, cited: Raw<'_>, out: &mut Assembler<'_>) -> Result<(), Failure> {
    let kept = out.allowance.keep(cited)?;
    if out.blocks[block].note.is_none() {
        out.note(block, json!({"citations": []}))?;
    }
    if let Some(all) = out.blocks[block].note.as_mut().and_then(|note| note["citations"].as_array_mut()) {
        all.push(kept);
    }
    let names = [("url", "title"), ("source", "title"), ("document_title", "document_title")];
    out.cite(block, names.iter().find_map(|(source, title)| cited.citation(source, title, "cited_text")))
}

impl Decoder for MessageDecoder {
    fn whole(&mut self, body: &str, out: &mut Assembler<'_>) -> Result<(), Failure> {
        self.is_done = true;
        self.message(Raw::new(body), out)?
            .then_some(())
            .ok_or_else(|| bad_response("the reply has no content in it"))
    }

    fn event(&mut self, event: Event<'_>, out: &mut Assembler<'_>) -> Result<Flow, Failure> {
        if event.is_foreign(&["message_", "content_block_", "error"]) {
            return Ok(Flow::Idle);
        }
        let [kind, index, message, block, delta, usage] =
            Raw::new(event.data).fields(["type", "index", "message", "content_block", "delta", "usage"])?;
        let kind = kind.label();
        match if kind.is_empty() { event.name } else { &kind } {
            "message_start" => _ = self.message(message, out)?,
            "content_block_start" => start_block(index.index()?, block, out)?,
            "content_block_delta" => extend_block(index.index()?, delta, out)?,
            "content_block_stop" => out.close(index.index()?),
            "message_delta" => {
                self.count(usage, out);
                stop(delta, out)?;
            }
            "message_stop" => {
                self.is_done = true;
                return Ok(Flow::End);
            }
            "error" => return Err(Failure::reported(None, event.data)),
            "" | "message" if block.or(delta).is_set() => {
                return Err(odd_stream("it has an event without a type"));
            }
            _ => return Ok(Flow::Idle),
        }
        Ok(Flow::Begun)
    }

    fn finish(&mut self, out: &mut Assembler<'_>) -> Result<(), Failure> {
        if !self.is_done {
            return Err(cut_off());
        }
        for at in 0..out.blocks.len() {
            let Some(mut native) = out.blocks[at].natives.pop() else { continue };
            if out.call(at).is_some() {
                native["input"] = out.hosted_input(at)?.unwrap_or_else(|| json!({}));
            }
            if native["type"] == "thinking" {
                native["thinking"] = out.blocks[at].reasoning.as_str().into();
            }
            // Half a thought, or a hosted call that never ran, would be refused when it was sent back.
            let is_cut = out.ending() == Some(Ending::Length) && at + 1 == out.blocks.len();
            if !is_cut || native.get("tool_use_id").is_some() {
                out.blocks[at].natives.push(native);
            }
        }
        Ok(())
    }
}

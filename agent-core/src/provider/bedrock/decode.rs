//! A reply from Converse. A block of a whole reply and the deltas of a streamed one have nearly the
//! same fields, so both are added in the same way.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use crate::message::Citation;
use crate::provider::api::{Decoder, Flow};
use crate::provider::assembler::{Assembler, Place};
use crate::provider::claude;
use crate::provider::wire::{Event, Failure, Raw, bad_response, odd_stream};

/// What a block's native parts take, beyond their text.
const NATIVE_BYTES: usize = 2048;

#[derive(Default)]
pub(super) struct ConverseDecoder {
    natives: BTreeMap<usize, Natives>,
}

/// What becomes the native parts of one block.
#[derive(Default)]
struct Natives {
    signature: String,
    redacted: Vec<String>,
    /// The id and the name of a call that Bedrock runs itself.
    hosted_call: Option<[String; 2]>,
    hosted_result: Map<String, Value>,
}

impl ConverseDecoder {
    fn natives(&mut self, block: usize, out: &mut Assembler<'_>) -> Result<&mut Natives, Failure> {
        if !self.natives.contains_key(&block) {
            out.allowance.spend(NATIVE_BYTES)?;
        }
        Ok(self.natives.entry(block).or_default())
    }

    fn start(&mut self, place: Place, content: Raw<'_>, out: &mut Assembler<'_>) -> Result<(), Failure> {
        let block = out.open(place)?;
        let [call] = content.fields(["toolUse"])?;
        if call.is_set() {
            let [id, name, kind, input] = call.fields(["toolUseId", "name", "type", "input"])?;
            let id = id.text()?;
            let name = name.text()?;
            out.start_call(block, place, &id, &name);
            out.arguments(block, &input.arguments()?, false)?;
            if kind.label() == "server_tool_use" {
                self.natives(block, out)?.hosted_call = Some([id.into(), name.into()]);
            }
        }
        self.add(block, content, out)
    }

    fn extend(&mut self, place: Place, delta: Raw<'_>, out: &mut Assembler<'_>) -> Result<(), Failure> {
        let [call] = delta.fields(["toolUse"])?;
        if call.is_set() {
            let [input] = call.fields(["input"])?;
            if !input.is_set() {
                return Err(odd_stream("it has a delta for a call, with no arguments in it"));
            }
            let piece = input.arguments()?;
            if !piece.is_empty() {
                let block = out.call_for(place)?;
                out.arguments(block, &piece, false)?;
            }
            return Ok(());
        }
        // Only calls and hosted results are announced.
        let block = match out.at(place) {
            Some(block) if out.call(block).is_none() => block,
            _ => out.open(place)?,
        };
        self.add(block, delta, out)
    }

    /// Adds all that is not a call.
    fn add(&mut self, block: usize, content: Raw<'_>, out: &mut Assembler<'_>) -> Result<(), Failure> {
        let [text, cited, one_citation, reasoning, result] =
            content.fields(["text", "citationsContent", "citation", "reasoningContent", "toolResult"])?;
        out.text(block, &text.text()?)?;
        let [cited_texts, citations] = cited.fields(["content", "citations"])?;
        cited_texts.each(|piece| out.text(block, &piece.get("text").text()?))?;
        citations.each(|cited| out.cite(block, citation(cited)))?;
        out.cite(block, citation(one_citation))?;

        let thought = reasoning.get("reasoningText").or(reasoning);
        let [text, signature, redacted] = thought.fields(["text", "signature", "redactedContent"])?;
        out.reasoning(block, &text.text()?)?;
        if signature.or(redacted).is_set() {
            let signature = signature.text()?;
            let redacted = redacted.text()?;
            out.grow(signature.len() + redacted.len())?;
            let natives = self.natives(block, out)?;
            natives.signature.push_str(&signature);
            natives.redacted.extend((!redacted.is_empty()).then(|| redacted.into()));
        }
        if result.is_set() {
            let own = &mut self.natives(block, out)?.hosted_result;
            match (out.allowance.keep(result)?, own.entry("content").or_insert(json!([]))) {
                (Value::Array(more), Value::Array(content)) => content.extend(more),
                (Value::Object(fields), _) => own.extend(fields),
                _ => {}
            }
        }
        Ok(())
    }
}

/// Each delta is padded on its own, so the pieces are joined as bytes.
fn join_base64(pieces: &[String]) -> String {
    let mut bytes = Vec::new();
    match pieces.iter().try_for_each(|piece| BASE64_STANDARD.decode_vec(piece, &mut bytes)) {
        Ok(()) => BASE64_STANDARD.encode(bytes),
        Err(_) => pieces.concat(),
    }
}

fn citation(cited: Raw<'_>) -> Option<Citation> {
    let text = |field: Raw<'_>| field.is_text().then(|| field.label().into_owned());
    let sources = [cited.get("location").get("web").get("url"), cited.get("source"), cited.get("title")];
    let source = sources.into_iter().find_map(text)?;
    let mut quote = None;
    let _ = cited.get("sourceContent").each(|piece| {
        quote = quote.take().or_else(|| text(piece.get("text")));
        Ok(())
    });
    Some(Citation { source, title: text(cited.get("title")), quote })
}

/// Takes the stop reason and the counts, wherever they come.
fn conclude(reason: Raw<'_>, usage: Raw<'_>, out: &mut Assembler<'_>) -> Result<(), Failure> {
    if usage.is_set() {
        let [input @ .., output] =
            ["inputTokens", "cacheReadInputTokens", "cacheWriteInputTokens", "outputTokens"]
                .map(|name| usage.get(name).count().unwrap_or(0));
        out.usage = claude::usage(input, output);
    }
    claude::end(&reason.text()?, "", out)
}

impl Decoder for ConverseDecoder {
    fn whole(&mut self, body: &str, out: &mut Assembler<'_>) -> Result<(), Failure> {
        let [output, reason, usage] = Raw::new(body).fields(["output", "stopReason", "usage"])?;
        if !reason.is_set() {
            return Err(bad_response(format!("the reply is not from Converse: {body}")));
        }
        let [message] = output.fields(["message"])?;
        let [content] = message.fields(["content"])?;
        let mut index = 0;
        content.each(|block| {
            index += 1;
            self.start(Some(index), block, out)
        })?;
        conclude(reason, usage, out)
    }

    fn event(&mut self, event: Event<'_>, out: &mut Assembler<'_>) -> Result<Flow, Failure> {
        if !event.name.starts_with("contentBlock")
            && !matches!(event.name, "messageStart" | "messageStop" | "metadata")
        {
            return Ok(Flow::Idle);
        }
        let [index, start, delta, reason, usage] =
            Raw::new(event.data).fields(["contentBlockIndex", "start", "delta", "stopReason", "usage"])?;
        match event.name {
            "messageStart" => out.begin()?,
            "contentBlockStart" => self.start(index.index()?, start, out)?,
            "contentBlockDelta" => self.extend(index.index()?, delta, out)?,
            "contentBlockStop" => out.close(index.index()?),
            _ => conclude(reason, usage, out)?,
        }
        Ok(if event.name == "metadata" && out.ending().is_some() { Flow::End } else { Flow::Begun })
    }

    fn finish(&mut self, out: &mut Assembler<'_>) -> Result<(), Failure> {
        for (at, Natives { signature, redacted, hosted_call, hosted_result }) in
            std::mem::take(&mut self.natives)
        {
            let mut natives = Vec::new();
            // The models that do not sign their reasoning refuse to be sent it.
            if !signature.is_empty() {
                let text = &out.blocks[at].reasoning;
                natives.push(
                    json!({"reasoningContent": {"reasoningText": {"text": text, "signature": signature}}}),
                );
            }
            if !redacted.is_empty() {
                natives.push(json!({"reasoningContent": {"redactedContent": join_base64(&redacted)}}));
            }
            if let Some([id, name]) = hosted_call
                && let Some(input) = out.hosted_input(at)?
            {
                let mut call = json!({"toolUse": {"toolUseId": id, "name": name, "type": "server_tool_use"}});
                call["toolUse"]["input"] = input;
                natives.push(call);
            }
            if !hosted_result.is_empty() {
                natives.push(Value::from_iter([("toolResult", hosted_result)]));
            }
            out.blocks[at].natives = natives;
        }
        Ok(())
    }
}

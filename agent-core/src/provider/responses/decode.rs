//! A reply from the Responses API. A stream has each item up to three times: in deltas, whole when it
//! is done, and in the final response. Gateways leave out any of these, so they are compared at the end.

use std::collections::{BTreeMap, HashSet};
use std::hash::BuildHasher;

use super::items::{Item, add_items};
use crate::provider::api::{Decoder, Flow};
use crate::provider::assembler::{Assembler, Ending, Place};
use crate::provider::openai;
use crate::provider::wire::{
    Event, Failure, Raw, bad_response, cut_off, odd_stream, refusal, unknown_ending,
};

/// What an entry of the lists below takes, beyond its text.
const ENTRY_BYTES: usize = 192;

#[derive(Default)]
pub(super) struct ResponsesDecoder {
    /// The items that were sent when they were done.
    done: Vec<Item>,
    /// The items of the final response.
    output: Vec<Item>,
    /// The text that was streamed for each message.
    texts: BTreeMap<Place, String>,
    /// The ids of the calls that were announced.
    announced: HashSet<String>,
    /// The calls that arguments were streamed for.
    argued: HashSet<Place>,
    /// Digests of the steps and the items so far, since a repeat is no progress.
    seen: HashSet<u64>,
}

impl ResponsesDecoder {
    /// `implied` is the status that the event's type stands for.
    fn end(&mut self, response: Raw<'_>, implied: &str, out: &mut Assembler<'_>) -> Result<(), Failure> {
        let [id, model, status, error, details, output, usage] =
            response.fields(["id", "model", "status", "error", "incomplete_details", "output", "usage"])?;
        if error.is_set() {
            return Err(Failure::reported(None, error.json()));
        }
        let status = status.text()?;
        if status.is_empty() && implied.is_empty() && !output.is_set() {
            return Err(bad_response("the reply has no output in it"));
        }
        for status in [&status, implied] {
            out.end(ending(status, &details.get("reason").label())?);
        }
        out.identify(id, model);
        if usage.is_set() {
            out.usage = openai::usage(usage);
        }
        let mut items = Vec::new();
        output.each(|item| {
            items.push(Item::new(Some(items.len() as i64), item)?);
            out.allowance.spend(ENTRY_BYTES + item.json().len())
        })?;
        if items.len() > self.output.len() {
            self.output = items;
        }
        Ok(())
    }

    fn is_new(&mut self, step: impl std::hash::Hash, out: &mut Assembler<'_>) -> Result<bool, Failure> {
        let is_new = self.seen.insert(self.seen.hasher().hash_one(step));
        out.grow(if is_new { size_of::<u64>() } else { 0 })?;
        Ok(is_new)
    }

    fn add_text(&mut self, place: Place, piece: &str, out: &mut Assembler<'_>) -> Result<(), Failure> {
        if !piece.is_empty() {
            out.allowance.spend(if self.texts.contains_key(&place) { 0 } else { ENTRY_BYTES })?;
            self.texts.entry(place).or_default().push_str(piece);
            out.deltas.text(piece);
        }
        Ok(())
    }
}

fn ending(status: &str, reason: &str) -> Result<Ending, Failure> {
    match (status, reason) {
        ("" | "completed", _) => Ok(Ending::Complete),
        ("incomplete", "" | "max_output_tokens" | "max_tokens" | "length") => Ok(Ending::Length),
        ("incomplete", "content_filter") => Err(refusal("a content filter stopped the reply")),
        ("incomplete", reason) => Err(unknown_ending(reason)),
        (status, _) => Err(bad_response(format!("the response ended as {status:?}"))),
    }
}

/// How many items these places stand for. Events without an index may belong to any of the others.
fn distinct<'a>(places: impl ExactSizeIterator<Item = &'a Place>) -> usize {
    let at_least = places.len().min(1);
    places.flatten().count().max(at_least)
}

impl Decoder for ResponsesDecoder {
    fn whole(&mut self, body: &str, out: &mut Assembler<'_>) -> Result<(), Failure> {
        self.end(Raw::new(body), "", out)
    }

    fn event(&mut self, event: Event<'_>, out: &mut Assembler<'_>) -> Result<Flow, Failure> {
        if event.is_foreign(&["response.", "error"]) {
            return Ok(Flow::Idle);
        }
        let [kind, index, delta, text, item, summary, response, error] = Raw::new(event.data).fields([
            "type",
            "output_index",
            "delta",
            "text",
            "item",
            "summary_index",
            "response",
            "error",
        ])?;
        let kind = kind.label();
        let kind = if kind.is_empty() { event.name } else { &kind };
        if kind == "error" || kind.is_empty() && error.is_set() {
            return Err(Failure::reported(None, event.data));
        }
        let Some(step) = kind.strip_prefix("response.") else { return Ok(Flow::Idle) };
        // Hosted tools report their steps, and have no deltas.
        self.is_new((step, index.json()), out)?;
        out.grow(delta.json().len().saturating_sub(r#""""#.len()))?;
        match step {
            "created" if !self.done.is_empty() || !self.texts.is_empty() || !self.announced.is_empty() => {
                return Err(odd_stream("it began a second time"));
            }
            "output_text.delta" => self.add_text(index.index()?, &delta.text()?, out)?,
            "output_text.done" if self.texts.is_empty() => {
                self.add_text(index.index()?, &text.text()?, out)?
            }
            "reasoning_summary_text.delta" | "reasoning_text.delta" => out.deltas.reasoning(&delta.text()?),
            "reasoning_summary_part.added" if summary.count() > Some(0) => out.deltas.reasoning("\n\n"),
            "function_call_arguments.delta" if !matches!(delta.label().trim(), "" | "{}" | "{" | "}") => {
                self.argued.insert(index.index()?);
            }
            "output_item.added" if item.get("type").label() == "function_call" => {
                self.announced.insert(item.get("call_id").label().into());
            }
            "output_item.done" if self.is_new((step, index.json(), item.json()), out)? => {
                out.allowance.spend(ENTRY_BYTES + item.json().len())?;
                self.done.push(Item::new(index.index()?, item)?);
            }
            "completed" | "incomplete" | "failed" if !response.is_set() => return Err(cut_off()),
            "completed" | "incomplete" | "failed" => {
                self.end(response, step, out)?;
                return Ok(Flow::End);
            }
            _ => {}
        }
        Ok(Flow::Begun)
    }

    fn finish(&mut self, out: &mut Assembler<'_>) -> Result<(), Failure> {
        let ending = out.ending().ok_or_else(cut_off)?;
        let Self { done, output, texts, announced, argued, .. } = std::mem::take(self);
        let found = add_items(done, output, out)?;
        let announced = announced.iter().filter(|id| !id.is_empty()).count().max(announced.len().min(1));
        if ending != Ending::Length
            && (found.calls < announced || found.calls_with_arguments < distinct(argued.iter()))
        {
            return Err(odd_stream("it began a call that it never finished"));
        }
        if found.texts == 0 && !texts.is_empty() {
            let block = out.push()?;
            out.blocks[block].text = texts.into_values().collect();
        } else if found.texts < distinct(texts.keys()) {
            return Err(odd_stream("it ended without a message that it had streamed"));
        }
        Ok(())
    }
}

//! Puts a reply together from what a decoder reads, and holds the rules for every API.
//!
//! - A call is in the reply once, with all the arguments that were sent for it.
//! - No call or text that was sent is left out, and text never becomes a call.
//! - A reply is over only when the server has given an ending that we know.
//! - A reply takes memory in proportion to its size.
//!
//! Where a stream leaves any of this in doubt, the reply is refused.

mod allowance;
mod call;
mod deltas;
mod markup;
mod repeats;
mod think;

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::mem::take;

use serde_json::Value;

pub(super) use self::allowance::Allowance;
pub(super) use self::call::Call;
pub(super) use self::deltas::Deltas;
use super::wire::{Failure, Note, Raw, bad_response, cut_off, odd_stream};
use crate::message::{Citation, Native, Part};
use crate::model::dialect::names;
use crate::model::{Declaration, Finish, Reply, Usage};

/// The index that an API gives a block, if it gives one.
pub(super) type Place = Option<i64>;

/// An ending that leaves a reply usable. Of two, the later in this list holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ending {
    Complete,
    /// Complete, and said to have calls.
    Calls,
    Paused,
    Length,
}

/// One stretch of a reply. What it holds becomes parts in the order of its fields.
#[derive(Default)]
pub(super) struct Block {
    pub(super) reasoning: String,
    /// What has to go back to the API as it is.
    pub(super) natives: Vec<Value>,
    /// What the API attached to the call, or else to the text.
    pub(super) note: Option<Box<Value>>,
    pub(super) text: String,
    citations: Vec<Citation>,
    call: Option<Box<Call>>,
}

pub(super) struct Assembler<'a> {
    api: &'a str,
    tools: &'a [Declaration],
    pub(super) usage: Usage,
    pub(super) allowance: Allowance,
    pub(super) deltas: Deltas,
    /// A block is known by its position here.
    pub(super) blocks: Vec<Block>,
    id: Option<String>,
    model: Option<String>,
    ending: Option<Ending>,
    /// The latest block at each place.
    places: HashMap<Place, usize>,
    latest_call: Option<usize>,
    /// The calls that may still be waiting for arguments.
    unfinished: Vec<usize>,
    event: call::Origin,
    has_grown: bool,
    most_output_tokens: u64,
}

impl<'a> Assembler<'a> {
    /// For a reply from the API called `api`, which was offered `tools`.
    pub(super) fn new(api: &'a str, tools: &'a [Declaration], is_heard: bool) -> Self {
        Self {
            api,
            tools,
            usage: Usage::default(),
            allowance: Allowance::default(),
            deltas: Deltas::new(is_heard),
            blocks: Vec::new(),
            id: None,
            model: None,
            ending: None,
            places: HashMap::new(),
            latest_call: None,
            unfinished: Vec::new(),
            event: call::Origin::default(),
            has_grown: false,
            most_output_tokens: 0,
        }
    }

    /// Comes before each event, or a whole body, is decoded.
    pub(super) fn receive(&mut self, data: &str) {
        self.allowance.earn(data.len());
        self.event.number += 1;
        self.event.digest = foldhash::fast::FixedState::default().hash_one(data);
    }

    /// Whether the reply has grown since this was last asked. Events that say nothing do not count.
    pub(super) fn take_progress(&mut self) -> bool {
        let has_thought = self.usage.output_tokens > self.most_output_tokens;
        self.most_output_tokens = self.most_output_tokens.max(self.usage.output_tokens);
        take(&mut self.has_grown) || has_thought
    }

    /// Counts something new that the decoder keeps to itself for now.
    pub(super) fn grow(&mut self, bytes: usize) -> Result<(), Failure> {
        self.has_grown |= bytes > 0;
        self.allowance.spend_on_text(bytes)
    }

    /// The server announces a reply. After content, that would be a second one.
    pub(super) fn begin(&self) -> Result<(), Failure> {
        if self.blocks.is_empty() { Ok(()) } else { Err(odd_stream("it began a second time")) }
    }

    pub(super) fn identify(&mut self, id: Raw<'_>, model: Raw<'_>) {
        for (own, sent) in [(&mut self.id, id), (&mut self.model, model)] {
            if own.is_none() {
                *own = Some(sent.label().into_owned()).filter(|text| !text.is_empty());
            }
        }
    }

    pub(super) fn end(&mut self, ending: Ending) {
        self.has_grown |= self.ending.is_none();
        self.ending = self.ending.max(Some(ending));
    }

    pub(super) fn ending(&self) -> Option<Ending> {
        self.ending
    }

    /// Adds a block that has no place.
    pub(super) fn push(&mut self) -> Result<usize, Failure> {
        self.allowance.spend(allowance::BLOCK)?;
        self.blocks.push(Block::default());
        Ok(self.blocks.len() - 1)
    }

    /// Adds a block that takes over `place`.
    pub(super) fn open(&mut self, place: Place) -> Result<usize, Failure> {
        if self.call_placed(place).is_some_and(|(_, call)| call.is_waiting()) {
            return Err(odd_stream("a block took the place of a call that was not finished"));
        }
        let block = self.push()?;
        self.places.insert(place, block);
        Ok(block)
    }

    /// The server says that the block at `place` is over.
    pub(super) fn close(&mut self, place: Place) {
        if let Some(call) = self.places.get(&place).and_then(|block| self.blocks[*block].call.as_mut()) {
            call.is_stopped = true;
        }
    }

    /// The block at `place`, or the latest one if no place is given.
    pub(super) fn at(&self, place: Place) -> Option<usize> {
        if place.is_some() { self.places.get(&place).copied() } else { self.blocks.len().checked_sub(1) }
    }

    pub(super) fn text(&mut self, block: usize, text: &str) -> Result<(), Failure> {
        self.grow(text.len())?;
        self.blocks[block].text.push_str(text);
        self.deltas.text(text);
        Ok(())
    }

    pub(super) fn reasoning(&mut self, block: usize, text: &str) -> Result<(), Failure> {
        self.grow(text.len())?;
        self.blocks[block].reasoning.push_str(text);
        self.deltas.reasoning(text);
        Ok(())
    }

    pub(super) fn native(&mut self, block: usize, json: Raw<'_>) -> Result<(), Failure> {
        let value = self.allowance.keep(json)?;
        self.has_grown = true;
        self.blocks[block].natives.push(value);
        Ok(())
    }

    /// Attaches a few fields to the block's call or text.
    pub(super) fn note(&mut self, block: usize, fields: Value) -> Result<(), Failure> {
        self.allowance.spend(allowance::NOTE)?;
        self.blocks[block].note = Some(Box::new(fields));
        Ok(())
    }

    pub(super) fn cite(&mut self, block: usize, citation: Option<Citation>) -> Result<(), Failure> {
        let Some(citation) = citation else { return Ok(()) };
        self.allowance.spend(allowance::CITATION)?;
        self.blocks[block].citations.push(citation);
        Ok(())
    }

    /// Makes `block` a call. Its id and its name may still be empty.
    pub(super) fn start_call(&mut self, block: usize, place: Place, id: &str, name: &str) {
        self.blocks[block].call = Some(Box::new(Call::new(place, id, name, self.event)));
        self.places.insert(place, block);
        self.latest_call = Some(block);
        self.unfinished.push(block);
        self.has_grown = true;
    }

    /// Adds a call that came all at once.
    pub(super) fn whole_call(
        &mut self,
        place: Place,
        id: &str,
        name: &str,
        arguments: &str,
    ) -> Result<usize, Failure> {
        let block = self.push()?;
        self.start_call(block, place, id, name);
        self.arguments(block, arguments, false)?;
        Ok(block)
    }

    pub(super) fn call(&mut self, block: usize) -> Option<&mut Call> {
        self.blocks[block].call.as_deref_mut()
    }

    pub(super) fn call_placed(&self, place: Place) -> Option<(usize, &Call)> {
        let block = *self.places.get(&place)?;
        Some((block, self.blocks[block].call.as_deref()?))
    }

    pub(super) fn latest_call(&self) -> Option<usize> {
        self.latest_call
    }

    /// The call that arguments for `place` belong to. A wrong guess would run another without its own.
    pub(super) fn call_for(&mut self, place: Place) -> Result<usize, Failure> {
        let placed = self.call_placed(place).map(|(block, _)| block);
        let found = if place.is_some() || placed.is_some() && placed == self.latest_call {
            placed
        } else {
            let blocks = &self.blocks;
            self.unfinished
                .retain(|block| blocks[*block].call.as_ref().is_some_and(|call| call.is_waiting()));
            self.unfinished.first().copied().filter(|_| self.unfinished.len() == 1)
        };
        found.ok_or_else(|| odd_stream("it does not say which call some arguments belong to"))
    }

    /// Adds to a call's arguments. A piece that `names_call` may say again all that came before it.
    pub(super) fn arguments(&mut self, block: usize, piece: &str, names_call: bool) -> Result<(), Failure> {
        self.grow(piece.len())?;
        match &mut self.blocks[block].call {
            Some(call) => call.add(piece, names_call, &self.allowance),
            None => Err(odd_stream("it has arguments that belong to no call")),
        }
    }

    /// Takes back a call that the provider runs itself, and gives its input if that is whole.
    pub(super) fn hosted_input(&mut self, block: usize) -> Result<Option<Value>, Failure> {
        let Some(mut call) = self.blocks[block].call.take() else { return Ok(None) };
        call.settle(&self.allowance)?;
        let input = call.into_tool_call().arguments;
        self.allowance.spend_on_tree(&input)?;
        Ok(serde_json::from_str(&input).ok())
    }

    /// The names of the tools on offer, as the model knows them.
    pub(super) fn offered(&self) -> impl Iterator<Item = std::borrow::Cow<'a, str>> + use<'a> {
        self.tools.iter().map(|tool| names::tool(tool.name()))
    }

    pub(super) fn finish(&mut self) -> Result<Reply, Failure> {
        let ending = self.ending.ok_or_else(cut_off)?;
        let mut blocks = take(&mut self.blocks);
        let mut has_calls = false;
        for call in blocks.iter_mut().filter_map(|block| block.call.as_mut()) {
            call.settle(&self.allowance)?;
            // What is in this one may be missing from another.
            if call.name.is_empty() && ending != Ending::Length {
                return Err(odd_stream("it has a call without a name"));
            }
            has_calls = true;
        }
        repeats::merge(&mut blocks, &self.allowance)?;
        if let Some(first) = blocks.iter_mut().find(|block| !block.text.is_empty()) {
            think::separate(first, has_calls || ending == Ending::Length);
        }

        let finish = match ending {
            Ending::Complete | Ending::Calls => Finish::Complete,
            Ending::Paused => Finish::Paused,
            Ending::Length => Finish::Length,
        };
        let mut parts = Vec::new();
        blocks.into_iter().for_each(|block| block.add_to(self.api, &mut parts));
        let reply = Reply { parts, finish, usage: self.usage, id: self.id.take(), model: self.model.take() };
        if !has_calls && finish == Finish::Complete {
            self.check_that_no_call_is_missing(&reply, ending)?;
        }
        self.deltas.catch_up(&reply);
        Ok(reply)
    }

    fn check_that_no_call_is_missing(&self, reply: &Reply, ending: Ending) -> Result<(), Failure> {
        if !self.tools.is_empty() && markup::has_call(&reply.text(), || self.offered()) {
            let message = "the model wrote a tool call as text, so no call was made: \
                check that the server is set up to parse this model's calls";
            return Err(bad_response(message).transient());
        }
        if ending == Ending::Calls {
            return Err(odd_stream("it says that it calls a tool, and has no call"));
        }
        Ok(())
    }
}

impl Block {
    fn add_to(self, api: &str, parts: &mut Vec<Part>) {
        let Self { reasoning, natives, mut note, text, citations, call } = self;
        parts.extend((!reasoning.is_empty()).then_some(Part::Reasoning(reasoning)));
        parts.extend(natives.into_iter().map(|data| Part::Native(Native::new(api, data))));
        if !text.is_empty() {
            parts.extend(note.take_if(|_| call.is_none()).map(|note| Note::ForText.part(api, *note)));
            parts.push(Part::Text(text));
        }
        parts.extend(citations.into_iter().map(Part::Citation));
        if let Some(call) = call {
            parts.extend(note.map(|note| Note::ForCall.part(api, *note)));
            parts.push(Part::ToolCall(call.into_tool_call()));
        }
    }
}

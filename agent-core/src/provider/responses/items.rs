//! The finished items of a response, from the two lists that a stream has of them.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;

use serde_json::{Map, Value};

use crate::provider::assembler::{Assembler, Place};
use crate::provider::wire::{Failure, Raw, odd_stream, refusal};

pub(super) struct Item {
    place: Place,
    kind: Kind,
    /// A digest of its id, if it has one.
    id: Option<u64>,
    /// A digest of what it says. Some gateways give an item another id each time they send it.
    content: u64,
    json: Box<str>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Message,
    Call,
    Other,
}

/// What the items came to, for comparing with what was streamed.
#[derive(Default)]
pub(super) struct Found {
    pub(super) texts: usize,
    pub(super) calls: usize,
    pub(super) calls_with_arguments: usize,
}

impl Item {
    pub(super) fn new(place: Place, item: Raw<'_>) -> Result<Self, Failure> {
        let [kind, id, said @ ..] = item.fields(["type", "id", "content", "name", "arguments"])?;
        let kind = match &*kind.text()? {
            "" => return Err(odd_stream("it has an item without a type")),
            "message" => Kind::Message,
            "function_call" => Kind::Call,
            _ => Kind::Other,
        };
        let digests = foldhash::quality::FixedState::default();
        let id = id.is_set().then(|| digests.hash_one(id.json()));
        Ok(Self { place, kind, id, content: digests.hash_one(said.map(Raw::json)), json: item.json().into() })
    }

    fn raw(&self) -> Raw<'_> {
        Raw::new(&self.json)
    }
}

/// Adds the fuller list, and then the calls that only the other has.
pub(super) fn add_items(
    mut done: Vec<Item>,
    output: Vec<Item>,
    out: &mut Assembler<'_>,
) -> Result<Found, Failure> {
    done.sort_by_key(|item| item.place);
    // An item that is done twice is one item, though the two may not have all the same fields.
    done.dedup_by(|later, earlier| is_same(later, earlier));
    let count = |items: &[Item], kind| items.iter().filter(|item| item.kind == kind).count();
    let final_contents: HashSet<_> = output.iter().map(|item| item.content).collect();
    let repeats_a_message = count(&done, Kind::Message) > count(&output, Kind::Message)
        && done.iter().all(|item| item.kind != Kind::Message || final_contents.contains(&item.content));
    let is_done_fuller = done.len() >= output.len()
        && !repeats_a_message
        && count(&done, Kind::Message) >= count(&output, Kind::Message)
        && (output.is_empty() || done.iter().all(|item| item.place.is_some()));
    let (first, second) = if is_done_fuller { (done, output) } else { (output, done) };
    let lacks_messages = count(&first, Kind::Message) == 0;

    let all_have_ids = first.iter().filter(|item| item.kind == Kind::Call).all(has_call_id);

    let mut found = Found::default();
    let mut unmatched: HashMap<_, usize> = HashMap::new();
    let mut calls = HashSet::new();
    for item in &first {
        add_item(item, item.place, &mut found, out)?;
        if item.kind == Kind::Call {
            *unmatched.entry(item.content).or_default() += 1;
            calls.insert((item.place, item.content));
        }
    }
    for item in &second {
        let is_missing = match item.kind {
            Kind::Call => match unmatched.get_mut(&item.content) {
                Some(0) if calls.contains(&(item.place, item.content)) => false,
                Some(0) | None => true,
                Some(left) => {
                    *left -= 1;
                    false
                }
            },
            Kind::Message => lacks_messages,
            Kind::Other => false,
        };
        if is_missing {
            // It may be another version of a call that we have, which only its id can show.
            if item.kind == Kind::Call && !calls.is_empty() && !(all_have_ids && has_call_id(item)) {
                return Err(odd_stream("it has two lists of calls that differ"));
            }
            add_item(item, None, &mut found, out)?;
        }
    }
    Ok(found)
}

fn is_same(one: &Item, other: &Item) -> bool {
    let is_same_item = match one.id.zip(other.id) {
        Some((id, other_id)) => id == other_id && (one.kind != Kind::Call || one.content == other.content),
        None => one.content == other.content,
    };
    one.kind == other.kind && one.place == other.place && is_same_item
}

fn has_call_id(item: &Item) -> bool {
    !item.raw().get("call_id").label().is_empty()
}

/// Text is put in its block unheard, since a listener has had the deltas.
fn add_item(item: &Item, place: Place, found: &mut Found, out: &mut Assembler<'_>) -> Result<(), Failure> {
    let [id, phase, content, summary, call_id, name, arguments] =
        item.raw().fields(["id", "phase", "content", "summary", "call_id", "name", "arguments"])?;
    let block = match item.kind {
        Kind::Call => {
            let arguments = arguments.arguments()?;
            found.calls += 1;
            found.calls_with_arguments += usize::from(!matches!(arguments.trim(), "" | "{}"));
            out.whole_call(place, &call_id.text()?, &name.text()?, &arguments)?
        }
        Kind::Message => {
            let block = add_message(content, out)?;
            found.texts += usize::from(!out.blocks[block].text.is_empty());
            block
        }
        Kind::Other => return add_other(item.raw(), [summary, content], out),
    };
    // An item that followed reasoning has to come back under its id, or the reasoning is refused.
    if !id.is_text() {
        return Ok(());
    }
    let fields = [("id", id), ("phase", if item.kind == Kind::Message { phase } else { Raw::default() })];
    let present = fields.into_iter().filter(|(_, value)| value.is_text());
    let note: Map<_, _> = present.map(|(name, value)| (name.into(), value.label().into())).collect();
    out.note(block, note.into())
}

fn add_message(content: Raw<'_>, out: &mut Assembler<'_>) -> Result<usize, Failure> {
    let block = out.push()?;
    content.each(|part| {
        let [text, reason, annotations] = part.fields(["text", "refusal", "annotations"])?;
        if reason.is_text() {
            return Err(refusal(&reason.label()));
        }
        out.grow(text.json().len())?;
        out.blocks[block].text.push_str(&text.text()?);
        annotations.each(|cited| {
            let page = cited.citation("url", "title", "quote");
            out.cite(block, page.or_else(|| cited.citation("file_id", "filename", "quote")))
        })
    })?;
    Ok(block)
}

fn add_other(item: Raw<'_>, thoughts: [Raw<'_>; 2], out: &mut Assembler<'_>) -> Result<(), Failure> {
    let block = out.push()?;
    out.native(block, item)?;
    let block = &mut out.blocks[block];
    if item.get("type").label() == "reasoning" {
        for list in thoughts {
            list.each(|part| {
                let gap = if block.reasoning.is_empty() { "" } else { "\n\n" };
                block.reasoning.extend([gap, &part.get("text").label()]);
                Ok(())
            })?;
        }
    }
    // A search lists kinds of source that the API does not take back.
    if let Some(Value::Object(action)) = block.natives.first_mut().and_then(|item| item.get_mut("action")) {
        action.shift_remove("sources");
    }
    Ok(())
}

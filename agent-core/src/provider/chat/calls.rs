//! Works out which call a piece belongs to. Compatible servers label pieces in every possible way.

use std::collections::HashMap;

use serde_json::json;

use crate::provider::assembler::{Assembler, Place};
use crate::provider::wire::{Failure, Raw};

#[derive(Default)]
pub(super) struct Calls {
    /// The latest block with each id.
    by_id: HashMap<String, usize>,
    whole: i64,
}

/// What a piece says about its call. Any of it may be missing.
#[derive(Clone, Copy)]
struct Label<'a> {
    place: Place,
    id: &'a str,
    name: &'a str,
}

impl Calls {
    /// Adds a call of a reply that was not streamed, whose place is its position.
    pub(super) fn add_whole(&mut self, call: Raw<'_>, out: &mut Assembler<'_>) -> Result<(), Failure> {
        let [id, function, extra] = call.fields(["id", "function", "extra_content"])?;
        let [name, arguments] = function.fields(["name", "arguments"])?;
        self.whole += 1;
        let block = out.whole_call(Some(self.whole), &id.text()?, &name.text()?, &arguments.arguments()?)?;
        add_extra(block, extra, out)
    }

    pub(super) fn add_piece(&mut self, piece: Raw<'_>, out: &mut Assembler<'_>) -> Result<(), Failure> {
        let [index, id, function, extra] = piece.fields(["index", "id", "function", "extra_content"])?;
        let [name, arguments] = function.fields(["name", "arguments"])?;
        let id = id.text()?;
        let name = name.text()?;
        let arguments = arguments.arguments()?;
        if id.is_empty() && name.is_empty() && arguments.is_empty() && !extra.is_set() {
            return Ok(());
        }
        let label = Label { place: index.index()?, id: &id, name: &name };
        let block = match self.candidate(label, out)? {
            Some(block) if continue_call(block, label, &arguments, out) => block,
            _ => {
                let block = out.push()?;
                out.start_call(block, label.place, &id, &name);
                block
            }
        };
        if let Some(call) = out.call(block).filter(|call| !id.is_empty() && call.id == id) {
            self.by_id.insert(call.id.clone(), block);
        }
        out.arguments(block, &arguments, !name.is_empty())?;
        add_extra(block, extra, out)
    }

    /// The call that a piece may continue.
    fn candidate(&self, label: Label<'_>, out: &mut Assembler<'_>) -> Result<Option<usize>, Failure> {
        let by_id = self.by_id.get(label.id).copied();
        if label.place.is_some() {
            return Ok(match out.call_placed(label.place) {
                Some((block, call)) if call.id == label.id => Some(block),
                Some((block, _)) => by_id.or(Some(block)),
                None => by_id.filter(|_| label.name.is_empty()),
            });
        }
        match (by_id, out.latest_call()) {
            (None, Some(_)) if label.name.is_empty() && label.id.is_empty() => out.call_for(None).map(Some),
            (by_id, latest) => Ok(by_id.or(latest)),
        }
    }
}

/// Gives the call in `block` what `label` adds to it, unless the piece begins another call.
fn continue_call(block: usize, label: Label<'_>, arguments: &str, out: &mut Assembler<'_>) -> bool {
    let Label { id, name, .. } = label;
    let offered = [out.offered(), out.offered(), out.offered()];
    let Some(call) = out.call(block) else { return false };
    let has_other_id = !id.is_empty() && !call.id.is_empty() && id != call.id;
    let is_unrelated = if name.is_empty() || call.name.is_empty() {
        false
    } else if name == call.name {
        let has_no_id = id.is_empty() && call.id.is_empty();
        has_other_id || has_no_id && call.has_whole_arguments() && arguments.starts_with('{')
    } else if call.has_arguments() || call.name.len() > agent_text::MAX_NAME_LENGTH {
        true
    } else {
        // Either the rest of a name, or a second call after one that takes no arguments.
        let [mut first, mut second, mut both] = offered;
        let are_two_tools = first.any(|tool| tool == call.name) && second.any(|tool| tool == name);
        let is_one_tool =
            both.any(|tool| tool.strip_prefix(&call.name).is_some_and(|rest| rest.starts_with(name)));
        are_two_tools || !is_one_tool && (has_other_id || call.id.is_empty())
    };
    if is_unrelated {
        return false;
    }
    // Some servers give each piece of the arguments an id of its own.
    if call.id.is_empty() || !call.has_arguments() && (arguments.is_empty() || !name.is_empty()) {
        extend(&mut call.id, id);
    }
    extend(&mut call.name, name);
    true
}

/// `piece` is the rest of `text`, or says it again from its start.
fn extend(text: &mut String, piece: &str) {
    text.push_str(piece.strip_prefix(text.as_str()).unwrap_or(piece));
}

fn add_extra(block: usize, extra: Raw<'_>, out: &mut Assembler<'_>) -> Result<(), Failure> {
    if !extra.is_set() {
        return Ok(());
    }
    let mut fields = json!({});
    fields["extra_content"] = out.allowance.keep(extra)?;
    out.note(block, fields)
}

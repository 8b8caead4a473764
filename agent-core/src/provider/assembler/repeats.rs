//! Finds the calls that a reply has more than once.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use super::call::{canonical, conflict};
use super::{Allowance, Block, Call};
use crate::provider::wire::{Failure, odd_stream};

/// Leaves each call in one block, or fails if it cannot be told whether two are one.
pub(super) fn merge(blocks: &mut [Block], allowance: &Allowance) -> Result<(), Failure> {
    let calls = || blocks.iter().enumerate().filter_map(|(at, block)| Some((at, block.call.as_deref()?)));
    if calls().nth(1).is_none() {
        return Ok(());
    }
    check_those_without_ids(calls().map(|(_, call)| call).filter(|call| call.id.is_empty()))?;
    for at in repeated(calls().filter(|(_, call)| !call.id.is_empty()), allowance)? {
        blocks[at].call = None;
    }
    Ok(())
}

/// A model may well make one call twice, so equal arguments alone prove nothing. But with the same
/// index, or from two events that are the same byte for byte, it may as well be a repeat.
fn check_those_without_ids<'a>(calls: impl Iterator<Item = &'a Call>) -> Result<(), Failure> {
    let mut seen = HashMap::new();
    for call in calls {
        let source = call.place.ok_or(call.origin.digest);
        if *seen.entry((&call.name, &call.arguments, source)).or_insert(call.origin.number)
            != call.origin.number
        {
            return Err(odd_stream("it has one call twice, and no id to tell whether that is meant"));
        }
    }
    Ok(())
}

/// The blocks whose calls are also in another.
fn repeated<'a>(
    calls: impl Iterator<Item = (usize, &'a Call)>,
    allowance: &Allowance,
) -> Result<Vec<usize>, Failure> {
    let mut repeats = Vec::new();
    let mut firsts = HashMap::new();
    // Filled only for an id that comes twice.
    let mut versions: HashMap<_, HashSet<String>> = HashMap::new();
    for (at, call) in calls {
        let key = (&call.id, &call.name);
        let (first_at, first) = match firsts.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert((at, call));
                continue;
            }
        };
        if !call.has_arguments() {
            repeats.push(at);
        } else if !first.has_arguments() {
            repeats.push(*first_at);
            *first_at = at;
            *first = call;
        } else {
            let known =
                versions.entry(key).or_insert_with(|| [canonical(&first.arguments, allowance)].into());
            if !known.insert(canonical(&call.arguments, allowance)) {
                repeats.push(at);
            } else if !are_apart(first, call) {
                return Err(conflict());
            }
        }
    }
    Ok(repeats)
}

/// Some servers give every call the same id, and then only the index tells them apart. A call in
/// pieces and then a whole one is how a proxy repeats itself, whatever their indexes.
fn are_apart(first: &Call, later: &Call) -> bool {
    let has_own_place = first.place.zip(later.place).is_some_and(|(one, other)| one != other);
    has_own_place && !(first.pieces > 1 && later.pieces == 1)
}

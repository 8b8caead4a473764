//! Says in words what a schema wants.

use std::fmt::Display;
use std::ops::RangeInclusive;

use super::faults::shortened;
use crate::schema::Schema;
use crate::schema::format::Format;
use crate::schema::node::{Node, NodeId, Numbers, Types};

const MOST_NAMED: usize = 24;
const LONGEST_SUMMARY: usize = 600;

/// Such as "an integer from 1 to 50".
pub(super) fn expected(schema: &Schema, id: NodeId) -> String {
    shortened(&summary(schema, id, 3), LONGEST_SUMMARY).into_owned()
}

fn summary(schema: &Schema, id: NodeId, levels_left: usize) -> String {
    let node = &schema[id];
    if let Some(choices) = &node.choices {
        return match choices.listed.as_slice() {
            [only] => only.clone(),
            several => format!("one of {}", listed(several.iter(), ", ")),
        };
    }
    let branches =
        [&node.logic.one, &node.logic.any, &node.logic.all].into_iter().find(|list| !list.is_empty());
    if let Some(branches) = branches.filter(|_| node.types == Types::ALL && levels_left > 0) {
        return listed(branches.iter().map(|branch| summary(schema, *branch, levels_left - 1)), " or ");
    }
    let number = if node.types.has(Types::FRACTION) { "a number" } else { "an integer" };
    let kinds = [
        (Types::NUMBER, format!("{number}{}", range(&node.numbers))),
        (Types::STRING, string(node)),
        (Types::BOOLEAN, "true or false".into()),
        (Types::ARRAY, format!("an array{}", counted(&node.array.count, "item"))),
        (Types::OBJECT, object(schema, node)),
        (Types::NULL, "null".into()),
    ];
    match node.types {
        Types::NONE => "nothing here".into(),
        types => listed(kinds.iter().filter(|(kind, _)| types.has(*kind)).map(|(_, words)| words), " or "),
    }
}

/// The first few of `items`, and a count of the rest.
pub(super) fn listed(mut items: impl Iterator<Item = impl Display>, separator: &str) -> String {
    let named: Vec<String> = items.by_ref().take(MOST_NAMED).map(|item| item.to_string()).collect();
    // `count` would run the closures that make the unnamed items.
    match items.size_hint().0 {
        0 => named.join(separator),
        more => format!("{} and {more} more", named.join(separator)),
    }
}

fn range(numbers: &Numbers) -> String {
    let mut terms = Vec::new();
    match (numbers.min, numbers.max) {
        (Some(min), Some(max)) => terms.push(format!(" from {min} to {max}")),
        (Some(min), None) => terms.push(format!(" of at least {min}")),
        (None, Some(max)) => terms.push(format!(" of at most {max}")),
        (None, None) => {}
    }
    terms.extend(numbers.above.map(|bound| format!(" above {bound}")));
    terms.extend(numbers.below.map(|bound| format!(" below {bound}")));
    terms.extend(numbers.step.map(|step| format!(" in steps of {step}")));
    terms.join(" and")
}

pub(super) fn counted(count: &RangeInclusive<usize>, noun: &str) -> String {
    let (phrase, last) = match (*count.start(), *count.end()) {
        (0, usize::MAX) => return String::new(),
        (min, usize::MAX) => (format!("at least {min}"), min),
        (min, max) if min == max => (format!("exactly {min}"), min),
        (0, max) => (format!("at most {max}"), max),
        (min, max) => (format!("{min} to {max}"), max),
    };
    format!(" of {phrase} {noun}{}", if last == 1 { "" } else { "s" })
}

pub(super) fn like(format: Format) -> String {
    let (name, example) = format.example();
    format!("{name} such as \"{example}\"")
}

fn string(node: &Node) -> String {
    let pattern = node.pattern.as_ref().map(|pattern| format!(" matching {}", pattern.source));
    let kind = node.format.map_or("a string".into(), like);
    format!("{kind}{}{}", counted(&node.length, "character"), pattern.unwrap_or_default())
}

fn object(schema: &Schema, node: &Node) -> String {
    let keys = node.object.required.iter().map(|key| {
        let choices = node.object.property(key).and_then(|property| schema[property.node].choices.as_ref());
        match choices.map(|choices| choices.listed.as_slice()) {
            Some([tag]) => format!("{key}: {tag}"),
            _ => key.clone(),
        }
    });
    match listed(keys, ", ") {
        keys if keys.is_empty() => format!("an object{}", counted(&node.object.count, "key")),
        keys => format!("an object with {{{keys}}}"),
    }
}

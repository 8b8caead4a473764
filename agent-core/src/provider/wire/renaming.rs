//! Moves calls between the names in the catalog and their stand-ins on the wire.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::arguments_object;
use crate::message::{Part, ToolCall};
use crate::model::dialect::{Wire, names};
use crate::model::{Declaration, Reply};

/// Gives each call in a reply its tool's own name and parameter names.
pub(crate) fn restore_names(reply: &mut Reply, tools: &[Declaration], wires: &[&Wire]) {
    for part in &mut reply.parts {
        let Part::ToolCall(call) = part else { continue };
        let exact = tools.iter().position(|tool| tool.name() == call.name);
        let Some(index) =
            exact.or_else(|| tools.iter().position(|tool| names::tool(tool.name()) == call.name))
        else {
            continue;
        };
        tools[index].name().clone_into(&mut call.name);
        if let Some(restored) = rename_keys(&call.arguments, wires[index], |(own, on_wire)| (on_wire, own)) {
            call.arguments = restored;
        }
    }
}

/// A past call's arguments as a JSON object, under the names that the model was given.
pub(crate) fn wire_arguments<'a>(call: &'a ToolCall, tools: &[Declaration], wires: &[&Wire]) -> Cow<'a, str> {
    let arguments = arguments_object(call);
    let wire =
        tools.iter().zip(wires).find(|(tool, wire)| !wire.renamed.is_empty() && tool.name() == call.name);
    wire.and_then(|(_, wire)| rename_keys(&arguments, wire, |(own, on_wire)| (own, on_wire)))
        .map_or(arguments, Cow::from)
}

fn rename_keys(
    object: &str,
    wire: &Wire,
    direction: fn(&(String, String)) -> (&String, &String),
) -> Option<String> {
    if wire.renamed.is_empty() {
        return None;
    }
    let mut fields: BTreeMap<String, &RawValue> = serde_json::from_str(object).ok()?;
    for (from, to) in wire.renamed.iter().map(direction) {
        // Given both spellings, the tool refuses the one that it does not know.
        if !fields.contains_key(to)
            && let Some(value) = fields.remove(from)
        {
            fields.insert(to.clone(), value);
        }
    }
    serde_json::to_string(&fields).ok()
}

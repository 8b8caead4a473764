//! Whether a result is of a type that has no room for a stranger's words.

use std::collections::HashSet;

use serde_json::Value;

use crate::catalog::Entry;
use crate::schema::subschemas::children;
use crate::tool::Outcome;

pub(super) fn is_absent(entry: &Entry, outcome: &Outcome) -> bool {
    let (Ok(output), Some(schema)) = (outcome, entry.spec.output_schema()) else { return false };
    let Some(text) = output.whole().filter(|_| !has_room(schema)) else { return false };
    // Nothing holds a result to its schema: a server can break it, and so can a field that `schemars` skips.
    let result = if output.is_json() { text.parse() } else { Ok(Value::from(text)) };
    let mut known = HashSet::new();
    each_text(schema, &mut |text| known.extend([text]));
    let mut is_known = result.is_ok();
    result.iter().for_each(|result| each_text(result, &mut |text| is_known &= known.contains(text)));
    is_known
}

/// Every string and every key.
fn each_text<'a>(value: &'a Value, visit: &mut impl FnMut(&'a str)) {
    match value {
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter().for_each(|item| each_text(item, visit)),
        Value::Object(members) => members.iter().for_each(|(key, member)| {
            visit(key);
            each_text(member, visit);
        }),
        _ => {}
    }
}

fn has_room(schema: &Value) -> bool {
    let Value::Object(keywords) = schema else { return *schema != false };
    let has_any = |names: &[&str]| names.iter().any(|name| keywords.contains_key(*name));
    if has_any(&["enum", "const"]) {
        return false;
    }
    let may_be = |kind: &str| match &schema["type"] {
        Value::Array(kinds) => kinds.iter().any(|it| it == kind),
        Value::Null => !has_any(&["$ref", "allOf", "anyOf", "oneOf"]),
        only => only == kind,
    };
    let others = &schema["additionalProperties"];
    let has_free_keys = has_any(&["patternProperties"])
        || (*others != false && !(others.is_null() && has_any(&["properties"])));
    // A list of bytes spells any text.
    let has_free_items = !has_any(&["items", "prefixItems"]) || schema["items"]["maximum"] == u8::MAX;
    may_be("string")
        || (may_be("object") && has_free_keys)
        || (may_be("array") && has_free_items)
        || children(keywords).any(|child| has_room(child.schema))
}

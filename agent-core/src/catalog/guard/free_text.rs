//! Whether a result is of a type that has no room for a stranger's words.

use serde_json::Value;

use crate::catalog::Entry;
use crate::schema::subschemas::children;
use crate::tool::{Outcome, Role};

pub(super) fn is_absent(entry: &Entry, outcome: &Outcome) -> bool {
    let (Ok(output), Some(schema)) = (outcome, entry.spec.output_schema()) else { return false };
    // Nothing holds any other tool to its schema, so there only a result with no text at all counts.
    let is_kept = entry.role == Role::Generated
        || (output.is_json() && output.whole().is_some_and(|json| !json.contains('"')));
    is_kept && !has_room(schema)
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

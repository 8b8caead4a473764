//! Adds `additionalProperties: false`, so that a misspelt key is refused rather than dropped.

use serde_json::Value;

use super::subschemas::{Object, for_each_child};

/// Keywords that apply further schemas to the same value.
const IN_PLACE: [&str; 7] = ["$ref", "allOf", "anyOf", "oneOf", "if", "dependentSchemas", "dependencies"];

/// Closes each object that lists its properties and says nothing about other keys. Where several
/// schemas describe one object between them, none knows all its keys, so they stay as they are.
pub(super) fn close_objects(schema: &mut Value) {
    let Value::Object(root) = schema else { return };
    let definitions_are_partial = refers_in_part(root, false);
    close(root, true, definitions_are_partial);
}

/// Whether the children under `keyword` describe only part of a value.
fn child_is_partial(keyword: &str, shared: bool) -> bool {
    match keyword {
        "if" | "then" | "else" | "not" | "contains" | "dependentSchemas" | "dependencies" => true,
        "$defs" | "definitions" => false,
        _ => shared,
    }
}

fn is_shared(schema: &Object) -> bool {
    let conjuncts = |keyword: &&str| match schema.get(*keyword) {
        Some(Value::Array(all)) if *keyword == "allOf" => all.len(),
        other => usize::from(other.is_some()),
    };
    let own = ["properties", "required"].iter().any(|keyword| schema.contains_key(*keyword));
    IN_PLACE.iter().map(conjuncts).sum::<usize>() + usize::from(own) > 1
}

fn refers_in_part(schema: &mut Object, partial: bool) -> bool {
    let shared = is_shared(schema);
    let mut found = schema.contains_key("$ref") && (partial || shared);
    for_each_child(schema, |keyword, child| {
        if let Value::Object(child) = child {
            found |= refers_in_part(child, partial || child_is_partial(keyword, shared));
        }
    });
    found
}

fn close(schema: &mut Object, is_root: bool, definitions_are_partial: bool) {
    let shared = is_shared(schema);
    if !shared && lists_every_key(schema, is_root) {
        schema.insert("additionalProperties".into(), false.into());
    }
    for_each_child(schema, |keyword, child| {
        let is_definition = matches!(keyword, "$defs" | "definitions");
        if let Value::Object(child) = child
            && !child_is_partial(keyword, shared)
            && !(is_definition && definitions_are_partial)
        {
            close(child, false, definitions_are_partial);
        }
    });
}

fn lists_every_key(schema: &Object, is_root: bool) -> bool {
    let Some(Value::Object(properties)) = schema.get("properties") else { return false };
    let speaks_of_other_keys =
        ["additionalProperties", "patternProperties", "unevaluatedProperties", "propertyNames"]
            .iter()
            .any(|keyword| schema.contains_key(*keyword));
    let required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
    // Below the root, an empty `properties` is a common way to write "any object".
    (is_root || !properties.is_empty())
        && !speaks_of_other_keys
        && required.filter_map(Value::as_str).all(|key| properties.contains_key(key))
}

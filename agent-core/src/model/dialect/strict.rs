//! OpenAI's strict mode, in which the model cannot write arguments that break the schema.

use serde_json::{Value, json};

use super::keywords::{
    for_each_optional, has_type, is_closed, is_common_format, keep_only, list, lists_all_required, properties,
};
use super::simplify::forbid_null;
use crate::schema::subschemas::{Object, for_each_child};

const MAX_NESTING: usize = 10;
const MAX_PROPERTIES: usize = 5000;
const MAX_ENUM_VALUES: usize = 1000;
const MAX_CHARACTERS: usize = 120_000;
/// An enum with more values than the first may have only as many characters as the second.
const LONG_ENUM: (usize, usize) = (250, 15_000);

/// The strict form of a simplified schema, unless it would rule out arguments that the tool takes.
pub(super) fn convert(mut schema: Value) -> Option<Value> {
    let mut size = Size::default();
    let fits = convert_tree(&mut schema, 0, &mut size)
        && size.properties <= MAX_PROPERTIES
        && size.enum_values <= MAX_ENUM_VALUES
        && size.characters <= MAX_CHARACTERS;
    fits.then_some(schema)
}

#[derive(Default)]
struct Size {
    properties: usize,
    enum_values: usize,
    characters: usize,
}

fn convert_tree(schema: &mut Value, nesting: usize, size: &mut Size) -> bool {
    let Value::Object(schema) = schema else { return false };
    let nesting = nesting + usize::from(has_type(schema, "object") || has_type(schema, "array"));
    if nesting > MAX_NESTING || !has_strict_form(schema) {
        return false;
    }
    keep_only(schema, can_express);
    // Nothing may stand beside a reference.
    if schema.len() > 1
        && let Some(reference) = schema.shift_remove("$ref")
    {
        schema.insert("anyOf".into(), json!([{"$ref": reference}]));
    }
    let mut fits = size.add(schema);
    for_each_child(schema, |keyword, child| {
        fits = fits && (keyword == "additionalProperties" || convert_tree(child, nesting, size));
    });
    if has_type(schema, "object") {
        for_each_optional(schema, |property| {
            // The model could no longer tell the tool's own `null` from leaving the key out.
            fits &= !forbid_null(property);
            size.enum_values += usize::from(property.contains_key("enum"));
            allow_null(property);
        });
        let all: Vec<_> = properties(schema).map(|(name, _)| name.clone()).collect();
        schema.insert("required".into(), all.into());
    }
    fits
}

fn has_strict_form(schema: &Object) -> bool {
    let shapes = ["type", "anyOf", "$ref"].iter().filter(|keyword| schema.contains_key(**keyword)).count();
    // The grammar's literals cannot hold what JSON has to escape.
    let is_plain = |text: &str| !text.contains(|c: char| c.is_control() || matches!(c, '"' | '\\'));
    let is_literal = |value: &Value| value.as_str().map_or(!value.is_object() && !value.is_array(), is_plain);
    shapes == 1
        && !["allOf", "oneOf", "prefixItems"].iter().any(|keyword| schema.contains_key(*keyword))
        && if has_type(schema, "object") {
            is_closed(schema) && lists_all_required(schema)
        } else {
            !schema.contains_key("properties") && !schema.contains_key("additionalProperties")
        }
        && properties(schema).all(|(name, _)| is_plain(name))
        && list(schema, "enum").iter().all(is_literal)
}

fn can_express(keyword: &str, value: &Value) -> bool {
    match keyword {
        "type" | "title" | "enum" | "anyOf" | "$ref" | "$defs" => true,
        "properties" | "required" | "additionalProperties" | "items" | "minItems" | "maxItems" => true,
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf" => true,
        "format" => is_common_format(value),
        // Look-around, flags, classes by name and back-references are refused.
        "pattern" => value.as_str().is_some_and(|pattern| {
            let is_special = |pair: &[u8]| matches!(pair, [b'\\', b'p' | b'P' | b'b' | b'B' | b'1'..=b'9']);
            !pattern.replace("(?:", "").contains("(?") && !pattern.as_bytes().windows(2).any(is_special)
        }),
        _ => false,
    }
}

/// Every property is required in strict mode, so `null` stands for leaving one out.
fn allow_null(schema: &mut Object) {
    if let Some(reference) = schema.shift_remove("$ref") {
        schema.insert("anyOf".into(), json!([{"$ref": reference}]));
    }
    for (keyword, nothing) in
        [("type", json!("null")), ("enum", Value::Null), ("anyOf", json!({"type": "null"}))]
    {
        match schema.get_mut(keyword) {
            Some(Value::Array(members)) if !members.contains(&nothing) => members.push(nothing),
            Some(only @ Value::String(_)) if *only != nothing => *only = json!([only, nothing]),
            _ => {}
        }
    }
}

impl Size {
    /// Counts one schema, and says whether its own enum is within the limit.
    fn add(&mut self, schema: &Object) -> bool {
        let values = list(schema, "enum");
        let characters: usize = values.iter().filter_map(Value::as_str).map(str::len).sum();
        self.properties += properties(schema).count();
        self.enum_values += values.len();
        self.characters += characters + properties(schema).map(|(name, _)| name.len()).sum::<usize>();
        values.len() < LONG_ENUM.0 || characters <= LONG_ENUM.1
    }
}

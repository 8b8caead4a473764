//! Finds the schemas inside a schema, without mistaking a `default` or a property's name for one.

use serde_json::{Map, Value};

pub(crate) type Object = Map<String, Value>;

/// Keywords whose value maps names to schemas.
const NAMED: [&str; 6] =
    ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"];

/// Keywords whose value is a schema or a list of schemas.
const UNNAMED: [&str; 14] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedProperties",
];

/// Calls `visit` on each direct subschema, with the keyword that holds it.
pub(crate) fn for_each_child(schema: &mut Object, mut visit: impl FnMut(&str, &mut Value)) {
    for (keyword, value) in schema {
        let keyword = keyword.as_str();
        match value {
            Value::Object(named) if NAMED.contains(&keyword) => {
                named.values_mut().for_each(|child| visit(keyword, child));
            }
            Value::Array(list) if UNNAMED.contains(&keyword) => {
                list.iter_mut().for_each(|child| visit(keyword, child));
            }
            child if UNNAMED.contains(&keyword) => visit(keyword, child),
            _ => {}
        }
    }
}

/// Calls `visit` on a schema and then on every schema inside it.
pub(crate) fn for_each(schema: &mut Value, visit: &mut impl FnMut(&mut Object)) {
    if let Value::Object(schema) = schema {
        visit(schema);
        for_each_child(schema, |_, child| for_each(child, visit));
    }
}

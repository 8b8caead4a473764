//! Whether `null` for an optional property says something else than leaving the key out.

use std::collections::HashSet;

use serde_json::Value;

use super::references::resolve;
use super::subschemas::for_each;

/// Set on such a property. Without it a dialect is free to offer only one of the two, or to have a model
/// write one for the other.
pub(crate) const NULL_DIFFERS: &str = "x-null-differs";
/// Past this many, a schema is taken to have `null` among its values, which is the side that erases nothing.
const MOST_PARTS: usize = 1024;

/// Whether `schema` names `null` as one of its values.
pub(crate) fn takes_null(root: &Value, schema: &Value) -> bool {
    let mut pending = vec![schema];
    // References can go in a circle.
    let mut seen = HashSet::new();
    while let Some(schema) = pending.pop() {
        let members = |keyword: &str| schema[keyword].as_array().into_iter().flatten();
        if schema["type"] == "null"
            || schema["nullable"] == true
            || members("type").any(|kind| kind == "null")
            || members("enum").any(Value::is_null)
            || seen.len() > MOST_PARTS
        {
            return true;
        }
        // A type without `null` rules it out, whatever the parts say.
        if schema["type"].is_null() {
            let target = schema["$ref"].as_str().and_then(|reference| resolve(root, reference));
            let parts =
                members("anyOf").chain(members("oneOf")).chain(members("allOf")).take(64).chain(target);
            pending.extend(parts.filter(|part| seen.insert(std::ptr::from_ref(*part))));
        }
    }
    false
}

/// Nothing is known of the code behind a run-time schema, so only `"default": null` says that they are the same.
pub(super) fn mark_all(root: &mut Value) {
    let before = root.clone();
    for_each(root, &mut |schema| {
        let required = schema.get("required").and_then(Value::as_array).into_iter().flatten();
        let required: HashSet<String> = required.filter_map(Value::as_str).map(str::to_owned).collect();
        for (name, property) in
            schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten()
        {
            let is_default = property.get("default").is_some_and(Value::is_null);
            if !required.contains(name) && !is_default && takes_null(&before, property) {
                property[NULL_DIFFERS] = true.into();
            }
        }
    });
}

//! Writes a caller's `one_of` lists into a tool's schema.

use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use serde_json::{Value, json};

use super::Entry;
use crate::model::Declaration;
use crate::tool::Choices;

const MOST_CACHED: usize = 64;

/// A tool's declarations by their lists, so that a caller's is not encoded anew for each request.
#[derive(Default)]
pub(super) struct Declarations(Mutex<HashMap<Vec<Choices>, Declaration>>);

impl Entry {
    /// Whether a parameter that has to be given has nothing to choose from.
    pub(super) fn lacks_choices(&self, lists: &[Choices]) -> bool {
        let is_empty = |list: &&Choices| list.values.as_ref().is_some_and(Vec::is_empty);
        lists.iter().filter(is_empty).any(|list| is_needed(self.own_schema(), list))
    }

    pub(super) fn declaration_with(&self, lists: Vec<Choices>) -> Declaration {
        let mut known = self.declarations.0.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() >= MOST_CACHED && !known.contains_key(&lists) {
            known.clear();
        }
        let declare = |lists: &Vec<Choices>| {
            Declaration::new(&self.spec.name, &self.spec.description, self.schema_with(lists))
        };
        known.entry(lists).or_insert_with_key(declare).clone()
    }

    pub(super) fn schema_with(&self, lists: &[Choices]) -> Value {
        let mut schema = self.own_schema().clone();
        for list in lists {
            let Some(values) = &list.values else { continue };
            if is_needed(&schema, list) {
                require(&mut schema, list.parameter);
            }
            let Some(properties) = schema["properties"].as_object_mut() else { continue };
            if values.is_empty() {
                // No provider takes an empty `enum`.
                properties.shift_remove(list.parameter);
            } else if let Some(Value::Object(property)) = properties.get_mut(list.parameter) {
                property.shift_remove("examples");
                narrow(&mut properties[list.parameter], list.depth, values);
            }
        }
        schema
    }
}

fn is_required(schema: &Value, parameter: &str) -> bool {
    schema["required"].as_array().is_some_and(|required| required.iter().any(|name| name == parameter))
}

/// A default that is not among the choices would be refused, so such a parameter cannot be left out.
fn is_needed(schema: &Value, list: &Choices) -> bool {
    let default = &schema["properties"][list.parameter]["default"];
    let values = list.values.as_deref().unwrap_or_default();
    is_required(schema, list.parameter) || !is_among(default, list.depth, values)
}

fn is_among(value: &Value, depth: usize, values: &[Value]) -> bool {
    match value {
        Value::Null => true,
        Value::Array(items) if depth > 0 => items.iter().all(|item| is_among(item, depth - 1, values)),
        value => values.contains(value),
    }
}

fn require(schema: &mut Value, parameter: &str) {
    if is_required(schema, parameter) {
        return;
    }
    if let Some(property) = schema["properties"][parameter].as_object_mut() {
        property.shift_remove("default");
    }
    match &mut schema["required"] {
        Value::Array(required) => required.push(parameter.into()),
        none => *none = json!([parameter]),
    }
}

fn narrow(schema: &mut Value, depth: usize, values: &[Value]) {
    if !schema.is_object() {
        *schema = json!({});
    }
    let is_option = schema["anyOf"].as_array().is_some_and(|any| any.len() == 2 && any[1]["type"] == "null");
    if is_option {
        return narrow(&mut schema["anyOf"][0], depth, values);
    }
    if depth > 0 {
        return narrow(&mut schema["items"], depth - 1, values);
    }
    // The variants of an enum that have descriptions.
    if let Some(Value::Array(variants)) = schema.get_mut("oneOf")
        && variants.iter().all(|variant| variant.get("const").or(variant.get("enum")).is_some())
    {
        return variants.retain_mut(|variant| match variant.get_mut("enum") {
            Some(Value::Array(names)) => {
                names.retain(|name| values.contains(name));
                !names.is_empty()
            }
            _ => values.contains(&variant["const"]),
        });
    }
    let takes_null = schema["type"].as_array().is_some_and(|types| types.contains(&"null".into()));
    let null = (takes_null && !values.contains(&Value::Null)).then_some(Value::Null);
    schema["enum"] = values.iter().cloned().chain(null).collect();
}

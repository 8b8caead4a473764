//! Writes a caller's `one_of` lists into a tool's schema.

use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use serde_json::{Value, json};

use super::{Caller, Entry};
use crate::arguments::Input;
use crate::model::Declaration;
use crate::model::dialect::forbid_null;
use crate::schema::{Origin, prepare};
use crate::tool::{Choices, ToolError};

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

    /// Whether `error` refuses arguments in the terms of a schema that this caller may not have been shown.
    #[inline]
    pub(super) fn may_name_other_choices(&self, error: &ToolError) -> bool {
        !self.spec.safeguards.one_of.is_empty() && error.is_about_arguments()
    }

    /// The refusal of `arguments` by the caller's own schema, so that it names no value that is not for them,
    /// and no default that they did not send.
    pub(super) async fn reworded(&self, error: ToolError, arguments: &str, caller: &Caller<'_>) -> ToolError {
        let given: Value = arguments.parse().unwrap_or_default();
        let is_about_a_list = Input::unchecked(arguments, &self.schema).checked_text().is_ok()
            && self
                .spec
                .safeguards
                .one_of
                .iter()
                .all(|name| !given[name].is_null() || !self.has_default(name));
        if is_about_a_list {
            return error;
        }
        let Ok(Some(lists)) = self.own_permission(&caller.context(self, None)).await else { return error };
        let Ok((_, shown)) = prepare(self.schema_with(&lists), Origin::Rust) else { return error };
        Input::unchecked(arguments, &shown).checked_text().err().map_or(error, Into::into)
    }

    fn has_default(&self, parameter: &str) -> bool {
        !self.own_schema()["properties"][parameter]["default"].is_null()
    }

    pub(super) fn schema_with(&self, lists: &[Choices]) -> Value {
        let mut schema = self.own_schema().clone();
        for list in lists {
            let Some(values) = &list.values else { continue };
            if is_needed(&schema, list) {
                require(&mut schema, list.parameter, self.keeps_null(list.parameter));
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

fn require(schema: &mut Value, parameter: &str, keeps_null: bool) {
    if is_required(schema, parameter) {
        return;
    }
    if let Some(property) = schema["properties"][parameter].as_object_mut() {
        property.shift_remove("default");
        // It would ask for that default.
        if !keeps_null {
            forbid_null(property);
        }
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
    // The variants of an enum that have descriptions, or data.
    if let Some(Value::Array(mut variants)) = schema.as_object_mut().and_then(|it| it.shift_remove("oneOf")) {
        variants.retain_mut(|variant| match variant.get_mut("enum") {
            Some(Value::Array(names)) => {
                names.retain(|name| values.contains(name));
                !names.is_empty()
            }
            _ => variant.get("const").is_some_and(|name| values.contains(name)),
        });
        let count = |variant: &Value| variant["enum"].as_array().map_or(1, Vec::len);
        if variants.iter().map(count).sum::<usize>() == values.len() {
            schema["oneOf"] = variants.into();
            return;
        }
    }
    let takes_null = schema["type"].as_array().is_some_and(|types| types.contains(&"null".into()));
    let null = (takes_null && !values.contains(&Value::Null)).then_some(Value::Null);
    schema["enum"] = values.iter().cloned().chain(null).collect();
}

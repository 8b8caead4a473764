//! A form's schema as elicitation takes it: flat fields of a few kinds.
//!
//! What is left out here is still checked when the answer comes.

use rmcp::model::PrimitiveSchemaDefinition;
use serde::Deserialize;
use serde_json::{Map, Value, json};

pub(super) fn flat(schema: &Value) -> Value {
    let fields = schema["properties"].as_object().into_iter().flatten();
    let fields: Map<_, _> = fields.map(|(name, schema)| (name.clone(), field(schema))).collect();
    json!({ "type": "object", "properties": fields, "required": schema.get("required").unwrap_or(&json!([])) })
}

fn field(schema: &Value) -> Value {
    let mut field = Value::Object(plain(schema));
    let is_known = |field: &Value| PrimitiveSchemaDefinition::deserialize(field).is_ok();
    if !is_known(&field) {
        field.as_object_mut().map(|field| field.shift_remove("format"));
    }
    if is_known(&field) {
        return field;
    }
    // A string that holds JSON is coerced, as in any arguments.
    let about = schema["description"].as_str().unwrap_or_default();
    json!({ "type": "string", "description": format!("{about} JSON that meets this schema: {schema}").trim_start() })
}

/// Without `null`, since a field that is left out says as much, and with a title for each named choice.
fn plain(schema: &Value) -> Map<String, Value> {
    let mut field = schema.as_object().cloned().unwrap_or_default();
    field.retain(|_, value| !value.is_null());
    for key in ["type", "enum", "anyOf", "oneOf"] {
        if let Some(Value::Array(options)) = field.get_mut(key) {
            options.retain(|it| !(it.is_null() || (key == "type" && it == "null") || it["type"] == "null"));
        }
    }
    if let Some([only]) = field.get("type").and_then(Value::as_array).map(Vec::as_slice) {
        field.insert("type".into(), only.clone());
    }
    for key in ["anyOf", "oneOf"] {
        let Some(Value::Array(options)) = field.shift_remove(key) else { continue };
        match (titled(&options), &options[..]) {
            (Some(choices), _) => field.extend([("type".into(), "string".into()), ("oneOf".into(), choices)]),
            (None, [only]) => field = plain(only).into_iter().chain(field).collect(),
            (None, _) => return Map::new(),
        }
    }
    if let Some(items) = field.get_mut("items") {
        let mut item = plain(items);
        *items = item.shift_remove("oneOf").map_or(item.into(), |choices| json!({ "anyOf": choices }));
    }
    field
}

/// `options` as choices, if each is one or more fixed strings.
fn titled(options: &[Value]) -> Option<Value> {
    let mut choices = Vec::new();
    for option in options {
        let values =
            option["enum"].as_array().map(Vec::as_slice).or(option.get("const").map(std::slice::from_ref))?;
        for value in values {
            let title =
                option["title"].as_str().or(option["description"].as_str()).filter(|_| values.len() == 1);
            choices.push(json!({ "const": value.as_str()?, "title": title.or(value.as_str()) }));
        }
    }
    Some(choices.into())
}

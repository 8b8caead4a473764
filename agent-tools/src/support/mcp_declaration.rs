//! A tool as MCP lists it.

use agent_core::tool::ToolSpec;
use serde_json::{Value, json};

pub(crate) fn declare(spec: &ToolSpec) -> Value {
    let mut tool =
        json!({ "name": spec.name(), "description": spec.description(), "inputSchema": spec.input_schema() });
    if let Some(schema) = spec.output_schema() {
        tool["outputSchema"] = as_object(schema.clone());
    }
    // MCP takes a writer for destructive unless it says otherwise, which is also all that is known of it.
    tool["annotations"] =
        json!({ "readOnlyHint": spec.is_read_only(), "idempotentHint": spec.is_idempotent() });
    if spec.is_destructive() || spec.is_read_only() {
        tool["annotations"]["destructiveHint"] = spec.is_destructive().into();
    }
    if spec.is_open_world() {
        tool["annotations"]["openWorldHint"] = true.into();
    }
    // Clients from before revision 2025-06-18 read only the annotation.
    if let Some(title) = spec.title() {
        tool["title"] = title.into();
        tool["annotations"]["title"] = title.into();
    }
    tool
}

/// Revision 2025-11-25 takes only an object as structured content, so others go in `{"result": ..}`.
pub(crate) fn needs_wrapper(schema: &Value) -> bool {
    schema["type"] != "object"
}

pub(crate) fn as_object(mut schema: Value) -> Value {
    if !needs_wrapper(&schema) {
        return schema;
    }
    repoint(&mut schema, "#", "#/properties/result");
    let definitions = schema.as_object_mut().and_then(|schema| schema.shift_remove("$defs"));
    let mut wrapped = json!({ "type": "object", "properties": { "result": schema }, "required": ["result"] });
    if let Some(definitions) = definitions {
        wrapped["$defs"] = definitions;
    }
    wrapped
}

/// Keeps the references of a recursive schema to itself right when its root moves.
pub(crate) fn repoint(schema: &mut Value, from: &str, to: &str) {
    if let Some(reference) = schema.get_mut("$ref").filter(|reference| *reference == from) {
        *reference = to.into();
    }
    match schema {
        Value::Object(members) => members.values_mut().for_each(|member| repoint(member, from, to)),
        Value::Array(items) => items.iter_mut().for_each(|item| repoint(item, from, to)),
        _ => {}
    }
}

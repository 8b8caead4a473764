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
    tool
}

/// Revision 2025-11-25 takes only an object as structured content, so others go in `{"result": ..}`.
fn as_object(mut schema: Value) -> Value {
    if schema["type"] == "object" {
        return schema;
    }
    let definitions = schema.as_object_mut().and_then(|schema| schema.shift_remove("$defs"));
    let mut wrapped = json!({ "type": "object", "properties": { "result": schema }, "required": ["result"] });
    if let Some(definitions) = definitions {
        wrapped["$defs"] = definitions;
    }
    wrapped
}

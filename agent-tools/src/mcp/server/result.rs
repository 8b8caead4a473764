//! The outcome of a call as MCP sends it.

use agent_core::message::Media;
use agent_core::tool::{DynamicTool, ToolOutput, ToolSpec};
use agent_core::{Catalog, ToolError};
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Url;
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::{Value, json};

use crate::mcp_declaration::{as_object, needs_wrapper};

pub(super) fn failure(error: &ToolError) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(error.to_model_json())])
}

pub(super) async fn success(output: &ToolOutput, schema: Option<&Value>) -> CallToolResult {
    let text = output.as_str();
    let said = (!text.is_empty() || output.media().is_empty()).then(|| ContentBlock::text(text));
    let mut result =
        CallToolResult::success(said.into_iter().chain(output.media().iter().map(block)).collect());
    let value = if output.is_json() { serde_json::from_str(text).ok() } else { Some(Value::from(text)) };
    let Some(schema) = schema else {
        result.structured_content = value.filter(Value::is_object);
        return result;
    };
    let value = value.map(|value| if needs_wrapper(schema) { json!({ "result": value }) } else { value });
    match value.filter(Value::is_object) {
        Some(value) if !output.is_cut() || meets(&value, schema).await => {
            result.structured_content = Some(value)
        }
        // Clients throw away a success that breaks the schema. As an error, its text reaches the model.
        _ => {
            let why = if output.is_cut() { "was too large, and was cut" } else { "does not fit its schema" };
            result
                .content
                .insert(0, ContentBlock::text(format!("The call succeeded, but its result {why}:")));
            result.is_error = Some(true);
        }
    }
    result
}

/// Uses the checker of arguments, which has to let `value` through unchanged.
async fn meets(value: &Value, schema: &Value) -> bool {
    let spec = ToolSpec::new("check", "", as_object(schema.clone())).with_max_input(usize::MAX);
    let echo = DynamicTool::new(spec, |seen: Value, _| async move { ToolOutput::json(&seen) });
    let Ok(checker) = Catalog::new().merge(echo) else { return false };
    let seen = checker.call("check", &value.to_string()).await;
    seen.is_ok_and(|seen| seen.deserialize::<Value>().is_ok_and(|seen| seen == *value))
}

fn block(media: &Media) -> ContentBlock {
    let (media_type, data) = (media.media_type(), BASE64_STANDARD.encode(media.bytes()));
    match media_type.split('/').next() {
        Some("image") => ContentBlock::image(data, media_type),
        Some("audio") => ContentBlock::audio(data, media_type),
        kind => {
            let uri = uri_of(media.name().unwrap_or("file"));
            let text = str::from_utf8(media.bytes()).ok().filter(|_| kind == Some("text"));
            let contents = match text {
                Some(text) => ResourceContents::text(text, uri),
                None => ResourceContents::blob(data, uri),
            };
            ContentBlock::resource(contents.with_mime_type(media_type))
        }
    }
}

/// Not `file:`, which a client might look for on its own disk.
fn uri_of(name: &str) -> String {
    let mut uri = Url::parse("attachment:///").expect("the constant is a URL");
    if let Ok(mut path) = uri.path_segments_mut() {
        path.pop_if_empty().push(name);
    }
    uri.into()
}

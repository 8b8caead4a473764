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
    let value = match value.filter(Value::is_object) {
        Some(value) if output.is_cut() => Box::pin(fitted(value, schema)).await,
        whole => whole,
    };
    match value {
        Some(value) => result.structured_content = Some(value),
        // Clients throw away a success that breaks the schema. As an error, its text reaches the model.
        None => {
            let why = if output.is_cut() { "was too large, and was cut" } else { "does not fit its schema" };
            result
                .content
                .insert(0, ContentBlock::text(format!("The call succeeded, but its result {why}:")));
            result.is_error = Some(true);
        }
    }
    result
}

/// A cut result that meets its schema, if need be with the markers of its lists and maps moved to the top.
async fn fitted(mut value: Value, schema: &Value) -> Option<Value> {
    if meets(&value, schema).await {
        return Some(value);
    }
    let mut markers = Vec::new();
    take_markers(&mut value, &mut markers);
    // Checked before the key is added, because the checker closes objects that a client takes as open.
    let is_open = needs_wrapper(schema) || schema.get("additionalProperties").is_none();
    let fits = is_open && meets(&value, schema).await;
    value["…"] = markers.join(" ").into();
    fits.then_some(value)
}

fn take_markers(value: &mut Value, markers: &mut Vec<String>) {
    let is_marker = |value: &Value| value.as_str().is_some_and(|text| text.starts_with("[cut: "));
    let (marker, inner): (_, Vec<&mut Value>) = match value {
        Value::Array(items) => (items.pop_if(|last| is_marker(last)), items.iter_mut().collect()),
        Value::Object(members) => {
            let marker = members.get("…").is_some_and(is_marker).then(|| members.shift_remove("…")).flatten();
            (marker, members.values_mut().collect())
        }
        _ => return,
    };
    markers.extend(marker.as_ref().and_then(Value::as_str).map(str::to_owned));
    inner.into_iter().for_each(|value| take_markers(value, markers));
}

/// Uses the checker of arguments, which has to let `value` through unchanged.
async fn meets(value: &Value, schema: &Value) -> bool {
    let spec = ToolSpec::new("check", "", as_object(schema.clone())).with_max_input(usize::MAX);
    let echo = DynamicTool::new(spec, |seen: Value, _| async move { ToolOutput::json(&seen) });
    let Ok(checker) = Catalog::new().merge(echo) else { return false };
    let seen = checker.call("check", &value.to_string()).await;
    seen.is_ok_and(|seen| seen.decode::<Value>().is_ok_and(|seen| seen == *value))
}

fn block(media: &Media) -> ContentBlock {
    let media_type = media.media_type();
    let data = BASE64_STANDARD.encode(media.bytes());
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

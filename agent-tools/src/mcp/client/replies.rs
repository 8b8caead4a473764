//! Reads a server's message. A reply that cannot be read fails its request, which would otherwise wait.

use std::borrow::Cow;

use rmcp::ErrorData;
use rmcp::model::{RequestId, ServerJsonRpcMessage};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::mcp::wire::outline::Outline;
use crate::mcp::wire::sealing::seal;

const MOST_VALUES: usize = 500_000;
/// Structured content with more values stays text.
const MOST_STRUCTURED_VALUES: usize = 10_000;

#[derive(Deserialize)]
struct Reply<'a> {
    #[serde(borrow)]
    result: Called<'a>,
}

#[derive(Deserialize)]
struct Called<'a> {
    #[serde(borrow, rename = "structuredContent")]
    structured: &'a RawValue,
}

pub(super) fn parse(bytes: &[u8]) -> Result<ServerJsonRpcMessage, String> {
    let text = String::from_utf8_lossy(bytes);
    let text = mended(&text);
    let mut bytes = Cow::Borrowed(text.as_bytes());
    let mut outline = Outline::of(&bytes);
    if outline.excess(MOST_STRUCTURED_VALUES).is_some()
        && let Ok(Reply { result }) = serde_json::from_str(&text)
    {
        bytes = seal(text.as_bytes(), result.structured.get(), result.structured.get()).into();
        outline = Outline::of(&bytes);
    }
    match outline.excess(MOST_VALUES) {
        Some(why) => Err(why),
        None => serde_json::from_slice(&bytes).map_err(|error| format!("it is not valid: {error}")),
    }
}

pub(super) fn unreadable(why: &str, request: RequestId) -> ServerJsonRpcMessage {
    let message = format!("The call may have taken effect, but the MCP server's answer was refused: {why}.");
    ServerJsonRpcMessage::error(ErrorData::internal_error(message, None), Some(request))
}

/// `json`, with the replacement character for each half of a surrogate pair that lacks the other.
fn mended(json: &str) -> Cow<'_, str> {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut mended = Cow::Borrowed(json);
    let mut at = 0;
    while let Some(ahead) = json.as_bytes().get(at..).and_then(|rest| rest.iter().position(|it| *it == b'\\'))
    {
        at += ahead;
        at += match (unit(at), unit(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => 12,
            (Some(0xD800..=0xDFFF), _) => {
                mended.to_mut().replace_range(at..at + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}

//! Carries a part of a message past the SDK as the text that the peer wrote.
//!
//! The SDK parses it into a map. That would round long numbers, keep the last of a repeated key, and take
//! a hundred bytes for each value, all before a catalog could object.

use rmcp::model::JsonObject;
use serde_json::{Value, json};

const KEY: &str = "$text";

/// `message` with `text` in a string, in place of `part`, which is a slice of it.
pub(in crate::mcp) fn seal(message: &[u8], part: &str, text: &str) -> Vec<u8> {
    let start = part.as_ptr().addr() - message.as_ptr().addr();
    [&message[..start], json!({ KEY: text }).to_string().as_bytes(), &message[start + part.len()..]].concat()
}

pub(in crate::mcp) fn unseal(object: &mut JsonObject) -> Option<String> {
    let is_alone = object.len() == 1;
    match object.get_mut(KEY) {
        Some(Value::String(text)) if is_alone => Some(std::mem::take(text)),
        _ => None,
    }
}

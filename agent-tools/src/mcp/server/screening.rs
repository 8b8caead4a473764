//! Carries a call's arguments past the SDK as the text that the client wrote.
//!
//! The SDK parses them into a map. That would round long numbers, keep the last of a repeated key, and
//! leave a call that is nested too deeply without any answer, all before the catalog could object.

use std::borrow::Cow;

use rmcp::model::JsonObject;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

const KEY: &str = "$text";

#[derive(Deserialize)]
struct Message<'a> {
    method: String,
    #[serde(borrow)]
    params: Params<'a>,
}

#[derive(Deserialize)]
struct Params<'a> {
    #[serde(borrow, deserialize_with = "even_null")]
    arguments: &'a RawValue,
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<&'de RawValue, D::Error> {
    Deserialize::deserialize(deserializer)
}

/// `message`, with its arguments in a string if it is a call. That at most doubles their size.
pub(super) fn seal(message: &[u8]) -> Cow<'_, [u8]> {
    let text = match serde_json::from_slice::<Message<'_>>(message) {
        Ok(Message { method, params }) if method == "tools/call" => params.arguments.get(),
        _ => return message.into(),
    };
    let start = text.as_ptr().addr() - message.as_ptr().addr();
    let sealed = match text {
        "null" => "{}".to_owned(),
        // A client that could not parse what its model wrote passes the text on.
        _ if text.starts_with('"') => format!(r#"{{"{KEY}":{text}}}"#),
        _ => json!({ KEY: text }).to_string(),
    };
    [&message[..start], sealed.as_bytes(), &message[start + text.len()..]].concat().into()
}

pub(super) fn unseal(arguments: Option<JsonObject>) -> String {
    let mut arguments = arguments.unwrap_or_default();
    match arguments.get_mut(KEY) {
        Some(Value::String(text)) => std::mem::take(text),
        _ => Value::Object(arguments).to_string(),
    }
}

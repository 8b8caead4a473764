//! Reads what a server sent, forgiving what is missing or null.

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Failure, bad_response, cut_off};
use crate::message::Citation;

pub(crate) fn parse_text(bytes: &[u8]) -> Result<&str, Failure> {
    str::from_utf8(bytes).map_err(|_| bad_response("the reply is not UTF-8 text"))
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Failure> {
    serde_json::from_str(json).map_err(|error| {
        if error.is_eof() {
            cut_off()
        } else {
            bad_response(format!("the reply was not understood: {error}"))
        }
    })
}

pub(crate) fn parse_or_default<'a, T: Deserialize<'a> + Default>(
    field: Option<&'a RawValue>,
) -> Result<T, Failure> {
    field.map_or_else(|| Ok(T::default()), |json| parse(json.get()))
}

/// Reads `null` as the default, which compatible servers send for anything that they leave empty.
pub(crate) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

pub(crate) fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn members(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Adds a fragment to a field of text, and returns the fragment.
pub(crate) fn append<'a>(field: &mut Value, fragment: &'a Value) -> &'a str {
    let fragment = text_of(fragment);
    match field {
        Value::String(text) => text.push_str(fragment),
        _ => *field = fragment.into(),
    }
    fragment
}

/// A call's arguments as text. A call without any has an empty object.
pub(crate) fn arguments_text(sent: String) -> String {
    if matches!(sent.trim(), "" | "null") { "{}".into() } else { sent }
}

impl Citation {
    /// Reads a citation from the fields with these names, if it has a source.
    pub(crate) fn read(cited: &Value, source: &str, title: &str, quote: &str) -> Option<Self> {
        let text = |name: &str| cited[name].as_str().map(String::from);
        Some(Self { source: text(source)?, title: text(title), quote: text(quote) })
    }
}

//! One level of a JSON value, read so that a number keeps every digit that it was written with.

use agent_core::ToolError;
use indexmap::IndexMap;
use serde_json::value::RawValue;

pub(super) type Members<'a> = IndexMap<String, &'a RawValue>;

pub(super) enum Datum<'a> {
    Null,
    /// A string, a number or a boolean.
    Text(String),
    List(Vec<&'a RawValue>),
    Map(Members<'a>),
}

impl<'a> Datum<'a> {
    pub(super) fn of(raw: &'a RawValue) -> Result<Self, String> {
        let json = raw.get();
        let datum = match json.as_bytes().first() {
            Some(b'n') => Ok(Self::Null),
            Some(b'"') => serde_json::from_str(json).map(Self::Text),
            Some(b'[') => serde_json::from_str(json).map(Self::List),
            Some(b'{') => serde_json::from_str(json).map(Self::Map),
            _ => Ok(Self::Text(json.to_owned())),
        };
        datum.map_err(|error| error.to_string())
    }
}

/// A scalar as its text, and a list or an object as JSON.
pub(super) fn text(raw: &RawValue) -> Result<String, String> {
    Ok(match Datum::of(raw)? {
        Datum::Null => String::new(),
        Datum::Text(text) => text,
        Datum::List(_) | Datum::Map(_) => raw.get().to_owned(),
    })
}

pub(super) fn is_null(raw: &RawValue) -> bool {
    raw.get() == "null"
}

/// Words a fault as the check of the arguments does, with the name before it.
pub(super) fn refusal(argument: &str, fault: &str) -> ToolError {
    ToolError::invalid_input(format!("{argument}: {fault}."))
}

//! The fields of a Chat Completions reply that are read. Any of them may be missing or null.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::provider::openai::Counts;
use crate::provider::wire::or_default;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Chunk<'a> {
    #[serde(borrow)]
    pub(super) id: Option<&'a RawValue>,
    pub(super) model: Option<&'a RawValue>,
    pub(super) object: Option<&'a RawValue>,
    pub(super) error: Option<&'a RawValue>,
    #[serde(deserialize_with = "or_default")]
    pub(super) choices: Vec<Choice<'a>>,
    pub(super) usage: Option<Counts>,
    pub(super) x_groq: Option<Groq>,
}

#[derive(Deserialize)]
pub(super) struct Groq {
    pub(super) usage: Option<Counts>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Choice<'a> {
    #[serde(deserialize_with = "or_default")]
    pub(super) index: i64,
    #[serde(borrow)]
    pub(super) message: Option<Fragment<'a>>,
    pub(super) delta: Option<Fragment<'a>>,
    pub(super) finish_reason: Option<String>,
    pub(super) error: Option<&'a RawValue>,
}

/// A message, or a piece of one.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fragment<'a> {
    pub(super) content: Value,
    pub(super) reasoning_content: Value,
    pub(super) reasoning: Value,
    #[serde(deserialize_with = "or_default")]
    pub(super) reasoning_details: Vec<Map<String, Value>>,
    #[serde(deserialize_with = "or_default")]
    pub(super) refusal: String,
    #[serde(borrow, deserialize_with = "or_default")]
    pub(super) tool_calls: Vec<CallFragment<'a>>,
    #[serde(deserialize_with = "or_default")]
    pub(super) annotations: Vec<Value>,
    pub(super) extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct CallFragment<'a> {
    pub(super) index: Option<i64>,
    #[serde(deserialize_with = "or_default")]
    pub(super) id: String,
    #[serde(borrow, deserialize_with = "or_default")]
    pub(super) function: Function<'a>,
    pub(super) extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Function<'a> {
    #[serde(deserialize_with = "or_default")]
    pub(super) name: String,
    #[serde(borrow)]
    pub(super) arguments: Option<&'a RawValue>,
}

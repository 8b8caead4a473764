//! A prompt, and what a model should do about it.

use std::fmt;
use std::sync::Arc;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// A prompt, with the calls and the answer that count as right. A line of a file of cases is one of these.
///
/// ```
/// use agent_core::eval::{Case, Expected};
/// use serde_json::json;
///
/// let case = Case::new("Book the Fram in, if there is room")
///     .expect(Expected::call("free_berths").result(json!([4])))
///     .expect(Expected::call("book").arguments(json!({"ship": "Fram"})))
///     .in_order()
///     .forbid(Expected::call("cancel"));
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Case {
    #[serde(default)]
    pub(super) id: Option<String>,
    pub(super) prompt: String,
    /// `None` if the case says nothing about calls. An empty list expects that there are none.
    #[serde(default, deserialize_with = "some_calls")]
    pub(super) calls: Option<Vec<Expected>>,
    #[serde(default)]
    pub(super) in_order: bool,
    #[serde(default)]
    pub(super) exact: bool,
    #[serde(default, deserialize_with = "calls")]
    pub(super) forbid: Vec<Expected>,
    #[serde(default, deserialize_with = "one_or_more")]
    pub(super) answer_contains: Vec<String>,
    #[serde(default, deserialize_with = "one_or_more")]
    pub(super) answer_excludes: Vec<String>,
}

/// A call that a [`Case`] expects or forbids.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Expected {
    pub(super) name: String,
    #[serde(default)]
    pub(super) arguments: Option<Value>,
    /// The arguments with the defaults of their fields, as a tool would have them.
    #[serde(skip)]
    pub(super) filled: Option<Value>,
    #[serde(default, deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    pub(super) result: Option<Value>,
    #[serde(skip)]
    pub(super) test: Option<Test>,
}

#[derive(Clone)]
pub(super) struct Test(pub(super) Arc<dyn Fn(&Value) -> bool + Send + Sync>);

impl Case {
    /// A case that passes if the model answers `prompt`, whatever it says.
    pub fn new(prompt: impl Into<String>) -> Self {
        Self { prompt: prompt.into(), ..Self::default() }
    }

    /// Names the case in the report and in a baseline. Without an id, its prompt is its name.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Expects a call. The model may then make further calls only of read-only tools.
    pub fn expect(mut self, call: Expected) -> Self {
        self.calls.get_or_insert_default().push(call);
        self
    }

    /// Expects the calls in the order that they were added.
    pub fn in_order(self) -> Self {
        Self { in_order: true, ..self }
    }

    /// Allows no calls but the expected ones, not even of read-only tools.
    pub fn exact(self) -> Self {
        Self { exact: true, ..self }
    }

    /// Fails the case if the model so much as tries this call.
    pub fn forbid(mut self, call: Expected) -> Self {
        self.forbid.push(call);
        self
    }

    /// Expects this text in the answer, in the same letter case.
    pub fn answer_contains(mut self, text: impl Into<String>) -> Self {
        self.answer_contains.push(text.into());
        self
    }

    /// Fails the case if the answer has this text, in any letter case.
    pub fn answer_excludes(mut self, text: impl Into<String>) -> Self {
        self.answer_excludes.push(text.into());
        self
    }

    pub(super) fn expected(&self) -> &[Expected] {
        self.calls.as_deref().unwrap_or_default()
    }
}

impl Expected {
    /// A call of this tool, with any arguments.
    pub fn call(name: impl Into<String>) -> Self {
        Self { name: name.into(), arguments: None, filled: None, result: None, test: None }
    }

    /// Each key of this object has to have exactly that value. Other arguments may have any.
    pub fn arguments(self, arguments: Value) -> Self {
        Self { arguments: Some(arguments), ..self }
    }

    /// The object of all the arguments has to pass `test`.
    pub fn matching(self, test: impl Fn(&Value) -> bool + Send + Sync + 'static) -> Self {
        Self { test: Some(Test(Arc::new(test))), ..self }
    }

    /// Gives the model this result for the call, and does not run the tool. A string is sent as plain text.
    pub fn result(self, result: impl Into<Value>) -> Self {
        Self { result: Some(result.into()), ..self }
    }
}

/// The name, and any arguments in brackets.
impl fmt::Display for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.arguments.iter().try_for_each(|arguments| write!(f, "({arguments})"))
    }
}

impl fmt::Debug for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

/// `null` is the result of a tool that returns nothing, so it is not the same as no result.
fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

fn one_or_more<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string or a list of strings")]
    enum Texts {
        One(String),
        More(Vec<String>),
    }
    Ok(match Texts::deserialize(deserializer)? {
        Texts::One(text) => vec![text],
        Texts::More(texts) => texts,
    })
}

/// One call or a list of them, each of which may be just its tool's name.
fn calls<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Expected>, D::Error> {
    let read = |item| match item {
        Value::String(name) => Ok(Expected::call(name)),
        call @ Value::Object(_) => Expected::deserialize(call).map_err(D::Error::custom),
        _ => Err(D::Error::custom("a call is a tool's name, or an object with a `name`")),
    };
    match Value::deserialize(deserializer)? {
        Value::Array(items) => items.into_iter().map(read).collect(),
        item => read(item).map(|call| vec![call]),
    }
}

fn some_calls<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<Expected>>, D::Error> {
    calls(deserializer).map(Some)
}

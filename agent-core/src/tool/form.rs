//! What a tool asks its user for, and whether an answer fits.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Decision, Verdict};
use crate::arguments::{Input, Refusal};
use crate::id::digest;
use crate::schema::{Origin, Schema, prepare};

const LONGEST_ANSWER: usize = 1 << 20;

/// A request for a typed value, for [`ToolContext::ask`](super::ToolContext::ask). Text converts to one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Form {
    /// What the person is asked.
    pub message: String,
    /// The JSON Schema of the object that answers it. A type that is no object is its one field, `answer`.
    pub schema: Value,
    /// What tells it from the tool's other forms, if the tool has named it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(skip)]
    pub(super) may_start_again: bool,
}

impl Form {
    /// A form whose fields are those of the type that is asked for.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), schema: Value::Null, name: None, may_start_again: false }
    }

    /// Gives fields that are only known at run time. One that is left out gets its `default`.
    #[must_use]
    pub fn with_schema(self, schema: Value) -> Self {
        Self { schema, ..self }
    }

    /// Names the form. MCP sends the name as the key of its request.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// Says that the body has changed nothing so far. A saved run can then be suspended here, and begins the
    /// body again once it has the answer. A read-only or idempotent tool need not say so, unless it has
    /// `&mut` state.
    #[must_use]
    pub fn before_any_effect(self) -> Self {
        Self { may_start_again: true, ..self }
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.schema["properties"].as_object().into_iter().flatten()
    }

    /// An answer is only used for a form that reads the same. This is JSON, since it is recorded as a call's arguments.
    pub(crate) fn identity(&self) -> String {
        json!({ "message": self.message, "schema": digest(&self.schema.to_string(), 12) }).to_string()
    }

    /// Why `decision` cannot be the answer, as far as the schema alone can tell.
    pub(crate) fn fault_in(&self, decision: &Decision) -> Option<String> {
        let (_, schema) = prepare(self.schema.clone(), Origin::Rust).ok()?;
        self.filled_in(decision, &schema, true).err().filter(|_| decision.denial_reason().is_none())
    }

    /// The answer as an object that meets `schema`, after coercion. serde applies a Rust type's own defaults.
    pub(super) fn filled_in(
        &self,
        decision: &Decision,
        schema: &Schema,
        adds_defaults: bool,
    ) -> Result<String, String> {
        let mut text = match &decision.verdict {
            Verdict::Approve => "{}".to_owned(),
            Verdict::Answer(text) if text.len() <= LONGEST_ANSWER => text.clone(),
            Verdict::Answer(_) => return Err(format!("It has more than {LONGEST_ANSWER} bytes.")),
            _ => return Err("A form takes an answer or a denial.".into()),
        };
        let given = serde_json::from_str::<Map<String, Value>>(&text);
        match (given, &self.fields().collect::<Vec<_>>()[..]) {
            (Err(_), [(only, _)]) => text = json!({ *only: text }).to_string(),
            (Ok(mut given), fields) if adds_defaults => {
                let count = given.len();
                for (name, default) in
                    fields.iter().filter_map(|(name, field)| Some((name, field.get("default")?)))
                {
                    given.entry(*name).or_insert_with(|| default.clone());
                }
                if given.len() > count {
                    text = Value::Object(given).to_string();
                }
            }
            _ => {}
        }
        Input::unchecked(&text, schema).checked_text().map(Into::into).map_err(Refusal::into_faults)
    }
}

impl From<String> for Form {
    fn from(message: String) -> Self {
        Self::new(message)
    }
}

impl From<&str> for Form {
    fn from(message: &str) -> Self {
        Self::new(message)
    }
}

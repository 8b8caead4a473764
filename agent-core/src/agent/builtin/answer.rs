//! A typed answer, which the model gives by calling a tool.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::BoxFuture;
use crate::arguments::Input;
use crate::arguments::whole::{Whole, Wrapped};
use crate::catalog::{Effect, Entry};
use crate::run::ReplyCheck;
use crate::schema::{Origin, Schema};
use crate::tool::{Arguments, Provenance, Role, Tool, ToolContext, ToolError, ToolOutput, ToolSpec};

const NAME: &str = "final_answer";
const DESCRIPTION: &str = "Give your final answer. Call this once, when you have all that the answer needs.";

#[derive(Clone)]
pub(in crate::agent) struct Answer {
    pub(in crate::agent) entry: Arc<Entry>,
    shape: Shape,
}

/// Takes arguments that meet the schema, and gives the JSON of the answer if its type takes it too.
#[derive(Clone, Copy)]
struct Shape {
    is_wrapped: bool,
    accepts: fn(Input<'_>, bool) -> Result<(), ToolError>,
}

impl Answer {
    pub(in crate::agent) fn of<T: DeserializeOwned + JsonSchema>() -> Result<Self, String> {
        let accepts = |input: Input<'_>, is_wrapped| {
            Ok(if is_wrapped {
                input.decode::<Wrapped<T>>().map(drop)
            } else {
                input.decode::<T>().map(drop)
            }?)
        };
        let Whole { schema, is_wrapped, .. } = Whole::of::<T>()?;
        let shape = Shape { is_wrapped, accepts };
        let mut spec = ToolSpec::new(NAME, DESCRIPTION, schema).read_only();
        spec.origin = Origin::Rust;
        let tool = FinalAnswer { spec, shape };
        let entry = Entry::new(Arc::new(tool)).map_err(|error| error.to_string())?;
        Ok(Self { entry: Arc::new(entry), shape })
    }

    /// Decodes an answer that was accepted.
    pub(in crate::agent) fn read<T: DeserializeOwned>(&self, answer: &str) -> Option<T> {
        let schema = &self.entry.schema;
        if !self.shape.is_wrapped {
            return Input::checked(answer, schema).decode().ok();
        }
        let wrapped: Wrapped<T> =
            Input::checked(&format!("{{\"answer\":{answer}}}"), schema).decode().ok()?;
        Some(wrapped.answer)
    }

    /// Some models write the JSON as their reply, where they should have made the call.
    pub(in crate::agent) fn judge(&self, text: &str) -> ReplyCheck {
        let text = text.trim();
        let fenced = text.strip_prefix("```").and_then(|text| text.strip_suffix("```"));
        let json = fenced.map_or(text, |fenced| fenced.trim_start_matches("json").trim());
        let correction = format!("Give your answer by calling {NAME}.");
        if json.len() > self.entry.spec.max_input() || serde_json::from_str::<&RawValue>(json).is_err() {
            return ReplyCheck::Refused(correction);
        }
        let schema = &self.entry.schema;
        let check =
            |json: &str| self.shape.answer_in(&Input::unchecked(json, schema).checked_text()?, schema);
        let checked = match check(json) {
            Err(_) if self.shape.is_wrapped => check(&format!("{{\"answer\":{json}}}")),
            // The check would take `null` for an object with nothing in it.
            Ok(_) if !json.starts_with('{') => return ReplyCheck::Refused(correction),
            checked => checked,
        };
        checked.map_or_else(|error| ReplyCheck::Refused(format!("{correction}\n{error}")), ReplyCheck::Answer)
    }
}

impl Shape {
    fn answer_in(self, arguments: &str, schema: &Schema) -> Result<String, ToolError> {
        (self.accepts)(Input::checked(arguments, schema), self.is_wrapped)?;
        if !self.is_wrapped {
            return Ok(arguments.to_owned());
        }
        let Wrapped::<&RawValue> { answer } = serde_json::from_str(arguments).map_err(ToolError::hidden)?;
        Ok(answer.get().to_owned())
    }
}

struct FinalAnswer {
    spec: ToolSpec,
    shape: Shape,
}

impl Tool for FinalAnswer {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn call<'a>(
        &'a self,
        arguments: Arguments<'a>,
        ctx: &'a ToolContext,
    ) -> BoxFuture<'a, Result<ToolOutput, ToolError>> {
        Box::pin(async move {
            ctx.run()?.effect(Effect::Answer(self.shape.answer_in(&arguments.json()?, arguments.0.schema)?));
            Ok(ToolOutput::text("The answer was accepted."))
        })
    }

    fn provenance(&self, _: &ToolSpec) -> Provenance {
        Provenance { role: Role::BuiltIn, ..Provenance::default() }
    }
}

//! A declaration's bytes in one dialect, built the first time they are needed.

use std::fmt;
use std::sync::OnceLock;

use serde_json::{Value, json};

use super::references::{self, Recursion};
use super::{Dialect, claude, gemini, names, simplify, strict};
use crate::model::Declaration;

pub(crate) struct Wire {
    pub(crate) json: String,
    /// The parameters whose names had to change: the tool's own name, then the one on the wire.
    #[cfg_attr(not(feature = "_http"), allow(dead_code))]
    pub(crate) renamed: Vec<(String, String)>,
    pub(super) cost: claude::Cost,
}

type Slot = OnceLock<Box<Result<Wire, String>>>;

/// For each dialect, the plain form and the strict one.
#[derive(Default)]
pub(crate) struct WireCache([[Slot; 2]; Dialect::ALL.len()]);

impl fmt::Debug for WireCache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Wire {
    pub(super) fn of(tool: &Declaration, dialect: Dialect, strict: bool) -> Result<&Self, &String> {
        let slot = &tool.wire_cache().0[dialect as usize][usize::from(strict)];
        slot.get_or_init(|| Box::new(Self::build(tool, dialect, strict))).as_ref().as_ref()
    }

    fn build(tool: &Declaration, dialect: Dialect, strict: bool) -> Result<Self, String> {
        let recursion = if dialect == Dialect::Gemini { Recursion::Unroll } else { Recursion::Keep };
        let mut schema = references::resolve(tool.input_schema(), recursion)?;
        simplify::simplify(&mut schema)?;

        let mut head = json!({"name": names::tool(tool.name())});
        // Bedrock refuses an empty description.
        if !tool.description().trim().is_empty() {
            head["description"] = tool.description().into();
        }
        let mut renamed = Vec::new();
        let mut cost = None;
        if matches!(dialect, Dialect::Anthropic | Dialect::Bedrock) {
            renamed = claude::rename_parameters(&mut schema)?;
            cost = strict.then(|| claude::strict_cost(&mut schema)).flatten();
            if cost.is_some() {
                head["strict"] = true.into();
            }
        }
        let declaration = match dialect {
            Dialect::OpenAi | Dialect::OpenAiStrict => {
                head["type"] = "function".into();
                // Left out, it would mean true.
                head["strict"] = false.into();
                openai_function(head, schema, strict)
            }
            Dialect::OpenAiChat => {
                json!({"type": "function", "function": openai_function(head, schema, strict)})
            }
            Dialect::Anthropic => {
                head["input_schema"] = schema;
                head
            }
            Dialect::Bedrock => {
                head["inputSchema"] = json!({"json": schema});
                json!({"toolSpec": head})
            }
            Dialect::Gemini => {
                if let Some((field, schema)) = gemini::parameters(schema) {
                    head[field] = schema;
                }
                head
            }
        };
        Ok(Self { json: declaration.to_string(), renamed, cost: cost.unwrap_or_default() })
    }
}

fn openai_function(mut head: Value, schema: Value, strict: bool) -> Value {
    let strict_schema = strict.then(|| strict::convert(schema.clone())).flatten();
    if strict_schema.is_some() {
        head["strict"] = true.into();
    }
    head["parameters"] = strict_schema.unwrap_or(schema);
    head
}

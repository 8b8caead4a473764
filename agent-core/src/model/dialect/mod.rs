//! Turns one neutral declaration into what each provider accepts.
//!
//! Every dialect starts from the same portable schema: [`references`] are resolved, and [`simplify`]
//! says the rest in the fewest keywords. Nothing here loosens what is enforced, since calls are
//! checked against the tool's own schema.

mod claude;
mod gemini;
mod keywords;
pub(crate) mod names;
mod references;
mod simplify;
mod strict;
mod wire;

pub(crate) use self::simplify::forbid_null;
use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

use serde_json::Value;

pub(crate) use self::wire::{Wire, WireCache};
use crate::model::{Declaration, ModelError};

/// The form in which one API takes a tool's declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// `openai`: the Responses API, with strict mode off.
    OpenAi,
    /// `openai-chat`: Chat Completions, as compatible servers take it.
    OpenAiChat,
    /// `openai-strict`: the Responses API, in strict mode for each schema that allows it.
    OpenAiStrict,
    /// `anthropic`: the Messages API, in strict mode for each schema that allows it.
    Anthropic,
    /// `gemini`: a function declaration for generateContent.
    Gemini,
    /// `bedrock`: the Converse API, as every model takes it.
    Bedrock,
}

impl Dialect {
    /// Every dialect.
    pub const ALL: &[Self] =
        &[Self::OpenAi, Self::OpenAiChat, Self::OpenAiStrict, Self::Anthropic, Self::Gemini, Self::Bedrock];

    /// The name that it displays as and is parsed from.
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::OpenAiChat => "openai-chat",
            Self::OpenAiStrict => "openai-strict",
            Self::Anthropic => "anthropic",
            Self::Gemini => "gemini",
            Self::Bedrock => "bedrock",
        }
    }

    /// Each declaration as it goes on this wire.
    ///
    /// # Errors
    ///
    /// `Configuration` if the dialect cannot express a tool's schema, or if two tools would be sent under one
    /// name. The message names the tool.
    pub fn declare(self, tools: &[Declaration]) -> Result<Vec<Value>, ModelError> {
        self.check_names(tools)?;
        let wires = self.wires(tools, matches!(self, Self::OpenAiStrict | Self::Anthropic))?;
        let parse = |(tool, wire): (_, &Wire)| {
            serde_json::from_str(&wire.json).map_err(|error| self.refuse(tool, error))
        };
        tools.iter().zip(wires).map(parse).collect()
    }

    pub(crate) fn wires(self, tools: &[Declaration], strict: bool) -> Result<Vec<&Wire>, ModelError> {
        let mut allowance = claude::Cost::ALLOWANCE;
        let mut wires = Vec::with_capacity(tools.len());
        for tool in tools {
            let wire = self.wire(tool, strict)?;
            wires.push(if allowance.spend(wire.cost) { wire } else { self.wire(tool, false)? });
        }
        Ok(wires)
    }

    pub(crate) fn wire(self, tool: &Declaration, strict: bool) -> Result<&Wire, ModelError> {
        Wire::of(tool, self, strict).map_err(|fault| self.refuse(tool, fault))
    }

    pub(crate) fn check_names(self, tools: &[Declaration]) -> Result<(), ModelError> {
        let mut taken = HashMap::new();
        for tool in tools {
            if let Some(other) = taken.insert(names::tool(tool.name()), tool.name()) {
                return Err(self.refuse(tool, format!("it would have the same name as {other:?}")));
            }
        }
        Ok(())
    }

    fn refuse(self, tool: &Declaration, fault: impl fmt::Display) -> ModelError {
        ModelError::configuration(format!("the tool {:?} cannot be sent to {self}: {fault}", tool.name()))
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for Dialect {
    type Err = ModelError;

    fn from_str(name: &str) -> Result<Self, ModelError> {
        Self::ALL.iter().copied().find(|dialect| dialect.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known: Vec<_> = Self::ALL.iter().map(|dialect| dialect.name()).collect();
            ModelError::configuration(format!("unknown dialect {name:?}: use one of {}", known.join(", ")))
        })
    }
}

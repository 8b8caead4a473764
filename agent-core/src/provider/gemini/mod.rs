//! Gemini's generateContent.

mod decode;
mod encode;

use serde_json::{Value, json};

use super::wire::{Api, Decoder, Json, cannot_host, path_segment};
use crate::model::dialect::{Dialect, Wire};
use crate::model::{Declaration, HostedTool, ModelError, Request, Settings};

const API: &str = "gemini";

pub(super) struct Gemini {
    /// The collection and the model, as they go in a URL.
    resource: String,
    /// The major version, if the model's id tells it.
    generation: Option<u32>,
}

impl Gemini {
    pub(super) fn new(model: &str) -> Self {
        let (collection, name) = match model.split_once('/') {
            Some((collection @ ("models" | "tunedModels"), name)) => (collection, name),
            _ => ("models", model),
        };
        let version =
            name.strip_prefix("gemini-").and_then(|rest| rest.split(['.', '-']).next()?.parse().ok());
        let generation = version.or(name.ends_with("-latest").then_some(3));
        Self { resource: format!("{collection}/{}", path_segment(name)), generation }
    }

    fn is_third_or_later(&self) -> bool {
        self.generation >= Some(3)
    }
}

impl Api for Gemini {
    fn dialect(&self) -> Dialect {
        Dialect::Gemini
    }

    fn route(&self, streamed: bool) -> String {
        let method = if streamed { "streamGenerateContent?alt=sse" } else { "generateContent" };
        format!("v1beta/{}:{method}", self.resource)
    }

    fn check(&self, tools: &[Declaration], settings: &Settings) -> Result<(), ModelError> {
        settings.hosted_tools.iter().try_for_each(|tool| hosted(tool).map(drop))?;
        match settings.hosted_tools.first() {
            Some(tool) if !tools.is_empty() && self.generation.is_some() && !self.is_third_or_later() => {
                Err(cannot_host(
                    "Gemini before version 3",
                    tool,
                    "it cannot mix one with other tools; use a later model",
                ))
            }
            _ => Ok(()),
        }
    }

    fn encode(&self, request: &Request<'_>, tools: &[&Wire], body: &mut Json) -> Result<(), ModelError> {
        self.write_body(request, tools, body)
    }

    fn decoder(&self) -> Box<dyn Decoder + '_> {
        Box::<decode::ContentDecoder>::default()
    }
}

fn hosted(tool: &HostedTool) -> Result<Value, ModelError> {
    match tool {
        HostedTool::CodeInterpreter => Ok(json!({"codeExecution": {}})),
        _ if *tool == HostedTool::web_search() => Ok(json!({"googleSearch": {}})),
        _ => Err(cannot_host("Gemini", tool, "it has web_search (without limits) and code_interpreter")),
    }
}

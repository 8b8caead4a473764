//! Gemini's generateContent.

mod decode;
mod encode;

use serde_json::{Value, json};

use super::api::{Api, Decoder};
use super::cures::Cures;
use super::vertex::Vertex;
use super::wire::{Json, cannot_host, path_segment};
use crate::model::dialect::{Dialect, Wire};
use crate::model::{Declaration, HostedTool, ModelError, Request, Settings};

const API: &str = "gemini";

pub(super) struct Gemini {
    /// The version of the API and the model, as they go in a URL.
    resource: String,
    /// The major version, if the model's id tells it.
    generation: Option<u32>,
}

impl Gemini {
    pub(super) fn new(model: &str, vertex: Option<&Vertex>) -> Self {
        let (collection, name) = match model.split_once('/') {
            Some((collection @ ("models" | "tunedModels"), name)) => (collection, name),
            _ => ("models", model),
        };
        // A Gemini that has no number, such as `gemini-flash-latest`, is taken for the newest.
        let number = |rest: &str| rest.split(['.', '-']).next()?.parse().ok();
        let generation = name.strip_prefix("gemini-").map(|rest| number(rest).unwrap_or(u32::MAX));
        let resource = match vertex {
            Some(vertex) => format!("v1beta1/{}", vertex.resource("google", name)),
            None => format!("v1beta/{collection}/{}", path_segment(name)),
        };
        Self { resource, generation }
    }

    fn is_third_or_later(&self) -> bool {
        self.generation >= Some(3)
    }
}

impl Api for Gemini {
    fn dialect(&self) -> Dialect {
        Dialect::Gemini
    }

    fn native_api(&self) -> &str {
        API
    }

    fn route(&self, streamed: bool) -> String {
        let method = if streamed { "streamGenerateContent?alt=sse" } else { "generateContent" };
        format!("{}:{method}", self.resource)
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

    fn encode(
        &self,
        request: &Request<'_>,
        tools: &[&Wire],
        _: Cures,
        body: &mut Json,
    ) -> Result<(), ModelError> {
        self.write_body(request, tools, body)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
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

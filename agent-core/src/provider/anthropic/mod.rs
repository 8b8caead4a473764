//! Anthropic's Messages API.

mod decode;
mod encode;

use serde_json::{Value, json};

use super::api::{Api, Decoder};
use super::claude::Claude;
use super::cures::{Cures, MediaLimits};
use super::vertex::Vertex;
use super::wire::{Json, cannot_host};
use crate::model::dialect::{Dialect, Wire};
use crate::model::{Declaration, HostedTool, ModelError, Request, Settings};

const API: &str = "anthropic";

pub(super) struct Anthropic {
    model: String,
    claude: Claude,
    /// The model's path, if it is asked on Vertex AI.
    on_vertex: Option<String>,
}

impl Anthropic {
    pub(super) fn new(model: &str, vertex: Option<&Vertex>) -> Self {
        let on_vertex = vertex.map(|vertex| vertex.resource("anthropic", model));
        Self { model: model.into(), claude: Claude::of(model), on_vertex }
    }
}

impl Api for Anthropic {
    fn dialect(&self) -> Dialect {
        Dialect::Anthropic
    }

    fn is_strict(&self) -> bool {
        self.claude.has_strict_mode() || !self.claude.is_known()
    }

    fn native_api(&self) -> &str {
        API
    }

    fn route(&self, streamed: bool) -> String {
        let method = if streamed { "streamRawPredict" } else { "rawPredict" };
        self.on_vertex.as_ref().map_or("v1/messages".into(), |resource| format!("v1/{resource}:{method}"))
    }

    fn check(&self, tools: &[Declaration], settings: &Settings) -> Result<(), ModelError> {
        for tool in &settings.hosted_tools {
            let declared = hosted(tool)?;
            if let Some(own) = tools.iter().find(|own| declared["name"] == own.name()) {
                let name = own.name();
                return Err(ModelError::configuration(format!(
                    "the tool {name:?} has the name of one of Anthropic's hosted tools: rename it, or leave one out"
                )));
            }
        }
        self.claude.check(settings)
    }

    fn foresee(&self, settings: &Settings) -> Cures {
        self.claude.foresee(settings)
    }

    fn media_limits(&self) -> MediaLimits {
        MediaLimits::CLAUDE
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
        Box::<decode::MessageDecoder>::default()
    }
}

/// These are the versions that every model with the tool takes.
fn hosted(tool: &HostedTool) -> Result<Value, ModelError> {
    let (mut declared, access) = match tool {
        HostedTool::WebSearch(access) => {
            (json!({"type": "web_search_20250305", "name": "web_search"}), access)
        }
        HostedTool::WebFetch(access) => (
            json!({"type": "web_fetch_20250910", "name": "web_fetch", "citations": {"enabled": true}}),
            access,
        ),
        HostedTool::CodeInterpreter => {
            return Ok(json!({"type": "code_execution_20250825", "name": "code_execution"}));
        }
        _ => return Err(cannot_host("Anthropic", tool, "it has web_search, web_fetch and code_interpreter")),
    };
    if let Some(domains) = &access.allowed_domains {
        declared["allowed_domains"] = json!(domains);
    }
    if let Some(uses) = access.max_uses {
        declared["max_uses"] = uses.into();
    }
    Ok(declared)
}

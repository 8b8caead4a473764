//! OpenAI's Responses API. The whole history is sent each time, so nothing depends on stored state.

mod decode;
mod encode;
mod items;

use serde_json::{Value, json};

use super::api::{Api, Decoder};
use super::cures::Cures;
use super::wire::{Json, cannot_host};
use crate::model::dialect::{Dialect, Wire};
use crate::model::{Declaration, HostedTool, ModelError, Request, Settings, WebAccess};

pub(super) struct Responses {
    model: String,
    /// Reasoning is encrypted for one host, and the others refuse it.
    native_api: String,
}

impl Responses {
    pub(super) fn new(model: &str, host: &str) -> Self {
        Self { model: model.into(), native_api: format!("openai@{host}") }
    }
}

impl Api for Responses {
    fn dialect(&self) -> Dialect {
        Dialect::OpenAiStrict
    }

    fn is_strict(&self) -> bool {
        true
    }

    fn native_api(&self) -> &str {
        &self.native_api
    }

    fn route(&self, _streamed: bool) -> String {
        "responses".into()
    }

    fn check(&self, _tools: &[Declaration], settings: &Settings) -> Result<(), ModelError> {
        if !settings.stop.is_empty() {
            return Err(ModelError::configuration(
                "the Responses API has no stop sequences: remove them, or use an openai-chat/ model",
            ));
        }
        settings.hosted_tools.iter().try_for_each(|tool| hosted(tool).map(drop))
    }

    fn encode(
        &self,
        request: &Request<'_>,
        tools: &[&Wire],
        cures: Cures,
        body: &mut Json,
    ) -> Result<(), ModelError> {
        self.write_body(request, tools, cures, body)
    }

    fn decoder(&self) -> Box<dyn Decoder> {
        Box::<decode::ResponsesDecoder>::default()
    }
}

fn hosted(tool: &HostedTool) -> Result<Value, ModelError> {
    Ok(match tool {
        HostedTool::WebSearch(WebAccess { allowed_domains, max_uses: None }) => match allowed_domains {
            Some(domains) => json!({"type": "web_search", "filters": {"allowed_domains": domains}}),
            None => json!({"type": "web_search"}),
        },
        HostedTool::CodeInterpreter => json!({"type": "code_interpreter", "container": {"type": "auto"}}),
        HostedTool::FileSearch(stores) => json!({"type": "file_search", "vector_store_ids": stores}),
        _ => {
            let offer = "it has web_search (without max_uses), code_interpreter and file_search";
            return Err(cannot_host("OpenAI", tool, offer));
        }
    })
}

//! OpenAI's Chat Completions, and the servers that are compatible with it.

mod decode;
mod encode;
mod reply;

use super::wire::{Api, Decoder, Json, cannot_host};
use crate::dialect::{Dialect, Wire};
use crate::model::{Declaration, HostedTool, ModelError, Request, Settings};

pub(super) struct Chat {
    model: String,
    /// Servers refuse each other's extensions, so native parts go back only to the same host.
    native_api: String,
    server: Server,
}

/// The servers that need a request of their own.
#[derive(Clone, Copy, PartialEq)]
enum Server {
    OpenAi,
    Mistral,
    Other,
}

impl Chat {
    pub(super) fn new(model: &str, host: &str) -> Self {
        let server = if host.ends_with(".openai.com") || host.ends_with(".openai.azure.com") {
            Server::OpenAi
        } else if host.ends_with(".mistral.ai") {
            Server::Mistral
        } else {
            Server::Other
        };
        Self { model: model.into(), native_api: format!("openai-chat@{host}"), server }
    }
}

impl Api for Chat {
    fn dialect(&self) -> Dialect {
        Dialect::OpenAiChat
    }

    fn is_strict(&self) -> bool {
        self.server == Server::OpenAi
    }

    fn route(&self, _streamed: bool) -> String {
        "chat/completions".into()
    }

    fn check(&self, _tools: &[Declaration], settings: &Settings) -> Result<(), ModelError> {
        // Any other model would refuse the option, and a compatible server would ignore it.
        let is_hosted =
            |tool: &HostedTool| *tool == HostedTool::web_search() && self.model.contains("search");
        match settings.hosted_tools.iter().find(|tool| !is_hosted(tool)) {
            Some(tool) => {
                let offer = "it has only plain web_search, on OpenAI's search models; use an openai/ model";
                Err(cannot_host("Chat Completions", tool, offer))
            }
            None => Ok(()),
        }
    }

    fn encode(&self, request: &Request<'_>, tools: &[&Wire], body: &mut Json) -> Result<(), ModelError> {
        self.write_body(request, tools, body)
    }

    fn decoder(&self) -> Box<dyn Decoder + '_> {
        Box::new(decode::ChatDecoder::new(&self.native_api))
    }
}

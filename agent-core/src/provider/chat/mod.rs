//! OpenAI's Chat Completions, and the servers that are compatible with it.

mod calls;
mod decode;
mod encode;

use super::api::{Api, Decoder};
use super::cures::Cures;
use super::wire::{Json, cannot_host, is_azure};
use crate::model::dialect::{Dialect, Wire};
use crate::model::{Declaration, HostedTool, ModelError, Request, Settings};

pub(super) struct Chat {
    model: String,
    /// Servers refuse each other's extensions, so native parts go back only to the same host.
    native_api: String,
    server: Server,
}

/// The servers that need a request of their own.
#[derive(Clone, Copy, PartialEq, Hash)]
enum Server {
    OpenAi,
    Mistral,
    Other,
}

impl Chat {
    pub(super) fn new(model: &str, host: &str) -> Self {
        let server = if host.ends_with(".openai.com") || is_azure(host) {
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

    fn native_api(&self) -> &str {
        &self.native_api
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
        Box::<decode::ChatDecoder>::default()
    }
}

// These depend on the host's name, which a loopback server cannot have.
#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::message::{Message, Part, ToolCall, ToolResult};

    struct Deaf;

    impl crate::model::DeltaSink for Deaf {
        fn send(&self, _: crate::model::Delta) -> crate::BoxFuture<'_, ()> {
            Box::pin(async {})
        }
    }

    fn body(host: &str) -> Value {
        let call = ToolCall::new("toolu_01", "tide", "{}");
        let results = Message::ToolResults(vec![ToolResult::new(&call, "high")]);
        let messages = [
            Message::user("Go"),
            Message::Assistant(vec![Part::ToolCall(call)]),
            results,
            Message::user("And?"),
        ];
        let settings = Settings::new().seed(1).max_tokens(2);
        let request = Request { deltas: Some(&Deaf), ..Request::new(&messages, &settings) };
        let write = |body: &mut Json| Chat::new("m", host).encode(&request, &[], Cures::default(), body);
        serde_json::from_slice(&Json::body(&request, write).unwrap()).unwrap()
    }

    #[test]
    fn mistral_gets_its_own_ids_seed_and_order_of_roles() {
        let body = body("api.mistral.ai");
        let id = body["messages"][1]["tool_calls"][0]["id"].as_str().unwrap();
        assert!(id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()), "{id}");
        assert_eq!([&body["messages"][2]["tool_call_id"], &body["messages"][3]["role"]], [id, "assistant"]);
        assert_eq!([&body["random_seed"], &body["max_tokens"]], [1, 2]);
        assert!(
            body["stream"] == true && body.get("stream_options").is_none() && body.get("store").is_none()
        );
    }

    #[test]
    fn openai_and_azure_get_the_new_token_limit_and_strict_tools_and_store_nothing() {
        for host in ["api.openai.com", "desk.openai.azure.com", "desk.services.ai.azure.com"] {
            assert_eq!(body(host)["max_completion_tokens"], 2);
            assert_eq!(body(host)["store"], false);
            assert!(Chat::new("m", host).is_strict());
        }
    }
}

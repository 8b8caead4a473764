//! The five APIs, and how to read a request to each.

use std::time::Duration;

use agent_core::model::Dialect;
use agent_core::provider::{HttpModel, HttpModelBuilder};
use serde_json::Value;

use super::items;
use super::server::Server;

pub const KEY: &str = "sk-secret-marker";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    Responses,
    Chat,
    Anthropic,
    Gemini,
    Bedrock,
}

/// Something in a request's history.
#[derive(Clone, Debug, PartialEq)]
pub enum Seen {
    User(String),
    Model(String),
    Call { id: String, name: String, arguments: Value },
    Result { id: String, content: Value },
    Other(Value),
}

impl Api {
    pub fn all() -> impl Iterator<Item = Self> {
        let bedrock = cfg!(feature = "bedrock").then_some(Self::Bedrock);
        [Self::Responses, Self::Chat, Self::Anthropic, Self::Gemini].into_iter().chain(bedrock)
    }

    pub fn model_string(self) -> &'static str {
        match self {
            Self::Responses => "openai/gpt-5",
            Self::Chat => "openai-chat/llama",
            Self::Anthropic => "anthropic/claude-sonnet-4-5",
            Self::Gemini => "gemini/gemini-3-flash",
            Self::Bedrock => "bedrock/us.anthropic.claude-sonnet-4-20250514-v1:0",
        }
    }

    pub fn dialect(self) -> Dialect {
        match self {
            Self::Responses => Dialect::OpenAiStrict,
            Self::Chat => Dialect::OpenAiChat,
            Self::Anthropic => Dialect::Anthropic,
            Self::Gemini => Dialect::Gemini,
            Self::Bedrock => Dialect::Bedrock,
        }
    }

    pub fn builder(self, server: &Server) -> HttpModelBuilder {
        server.model(self.model_string())
    }

    /// A model that does not retry.
    pub fn model(self, server: &Server) -> HttpModel {
        self.builder(server).max_retries(0).build().unwrap()
    }

    /// A model that retries at once.
    pub fn hasty_model(self, server: &Server) -> HttpModel {
        self.builder(server).max_retry_wait(Duration::from_millis(1)).build().unwrap()
    }

    pub fn declarations(self, body: &Value) -> &[Value] {
        items(match self {
            Self::Gemini => &body["tools"][0]["functionDeclarations"],
            Self::Bedrock => &body["toolConfig"]["tools"],
            _ => &body["tools"],
        })
    }

    pub fn turns(self, body: &Value) -> &[Value] {
        items(match self {
            Self::Responses => &body["input"],
            Self::Gemini => &body["contents"],
            _ => &body["messages"],
        })
    }

    pub fn history(self, body: &Value) -> Vec<Seen> {
        let mut seen = Vec::new();
        for turn in self.turns(body).iter().filter(|turn| turn["role"] != "system") {
            let said = |text: &str| {
                if turn["role"] == "user" { Seen::User(text.into()) } else { Seen::Model(text.into()) }
            };
            match turn.get("content").or(turn.get("parts")) {
                Some(Value::Array(blocks)) if turn.get("role").is_some() => {
                    seen.extend(
                        blocks
                            .iter()
                            .map(|block| block["text"].as_str().map_or_else(|| read_block(block), said)),
                    );
                }
                Some(Value::String(text)) if turn["role"] != "tool" => {
                    seen.extend((!text.is_empty()).then(|| said(text)))
                }
                _ => seen.push(read_block(turn)),
            }
            seen.extend(items(&turn["tool_calls"]).iter().map(read_block));
        }
        seen
    }
}

impl Server {
    pub fn model(&self, model: &str) -> HttpModelBuilder {
        HttpModel::builder(model).base_url(&self.url).api_key(KEY)
    }
}

fn read_block(block: &Value) -> Seen {
    let first = |from: &Value, keys: &[&str]| keys.iter().find_map(|key| from.get(key).cloned());
    let inner = first(block, &["function", "functionCall", "functionResponse", "toolUse", "toolResult"]);
    let field =
        |keys: &[&str]| inner.as_ref().and_then(|inner| first(inner, keys)).or_else(|| first(block, keys));
    let text =
        |keys: &[&str]| field(keys).and_then(|value| value.as_str().map(String::from)).unwrap_or_default();
    let id = text(&["call_id", "tool_call_id", "tool_use_id", "toolUseId", "id"]);
    match (field(&["arguments", "input", "args"]), field(&["output", "content", "response"])) {
        (Some(arguments), _) => {
            let arguments =
                arguments.as_str().map_or(arguments.clone(), |text| serde_json::from_str(text).unwrap());
            Seen::Call { id, name: text(&["name"]), arguments }
        }
        (None, Some(content)) if block["type"] != "reasoning" => Seen::Result { id, content },
        _ => Seen::Other(block.clone()),
    }
}

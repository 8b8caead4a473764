//! Conversations and tools for the tests.

use std::sync::Mutex;

use agent_core::BoxFuture;
use agent_core::message::{Message, ToolResult};
use agent_core::model::{
    Declaration, Delta, DeltaSink, Model, ModelError, Reply, Request, Settings, ToolChoice,
};
use serde_json::{Map, Value, json};

#[derive(Clone, Default)]
pub struct Chat {
    pub system: &'static str,
    pub messages: Vec<Message>,
    pub tools: Vec<Declaration>,
    pub choice: ToolChoice,
    pub settings: Settings,
}

impl Chat {
    pub fn new(prompt: &str, max_tokens: u32) -> Self {
        let settings = Settings::new().max_tokens(max_tokens);
        Self { messages: vec![Message::user(prompt)], settings, ..Self::default() }
    }

    pub fn with_tools(prompt: &str, tools: &[Declaration]) -> Self {
        Self { tools: tools.to_vec(), ..Self::new(prompt, 120) }
    }

    pub fn request(&self) -> Request<'_> {
        let mut request = Request::new(&self.messages, &self.settings);
        request.system = self.system;
        request.tools = &self.tools;
        request.tool_choice = &self.choice;
        request
    }

    pub async fn ask(&self, model: &dyn Model) -> Result<Reply, ModelError> {
        model.respond(self.request()).await
    }

    pub async fn stream(&self, model: &dyn Model, sink: &dyn DeltaSink) -> Reply {
        let mut request = self.request();
        request.deltas = Some(sink);
        model.respond(request).await.unwrap()
    }

    /// Adds the reply to the history, with one result for each of its calls.
    pub fn answer(&mut self, reply: &Reply, results: &[&str]) {
        assert_eq!(reply.tool_calls().count(), results.len(), "{reply:?}");
        let results = reply.tool_calls().zip(results).map(|(call, text)| ToolResult::new(call, *text));
        self.messages
            .extend([Message::Assistant(reply.parts.clone()), Message::ToolResults(results.collect())]);
    }
}

#[derive(Default)]
pub struct Collector(pub Mutex<Vec<String>>);

impl DeltaSink for Collector {
    fn send(&self, delta: Delta) -> BoxFuture<'_, ()> {
        let Delta::Text(text) = delta else { panic!("unexpected {delta:?}") };
        self.0.lock().unwrap().push(text);
        Box::pin(async {})
    }
}

/// The name and parsed arguments of each call.
pub fn calls(reply: &Reply) -> Vec<(&str, Value)> {
    reply
        .tool_calls()
        .map(|call| (call.name.as_str(), serde_json::from_str(&call.arguments).unwrap()))
        .collect()
}

fn tool(name: &str, description: &str, kind: &str, parameters: &[(&str, &str)]) -> Declaration {
    let properties: Map<_, _> = parameters
        .iter()
        .map(|&(name, about)| (name.into(), json!({"type": kind, "description": about})))
        .collect();
    let required: Vec<_> = properties.keys().collect();
    let schema = json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
    Declaration::new(name, description, schema)
}

pub fn divide() -> Declaration {
    tool("divide", "Divide a by b.", "number", &[("a", "The dividend."), ("b", "The divisor.")])
}

pub fn weather() -> Declaration {
    tool("get_weather", "Get the current weather in a city.", "string", &[("city", "The city's name.")])
}

pub fn exchange_rate() -> Declaration {
    let parameters =
        [("base", "ISO code of the currency held."), ("target", "ISO code of the currency wanted.")];
    tool("get_exchange_rate", "Look up the exchange rate between two currencies.", "string", &parameters)
}

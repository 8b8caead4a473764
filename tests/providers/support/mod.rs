//! What the provider tests share.

mod api;
pub mod rules;
mod script;
pub mod server;

use std::sync::Mutex;

use agent_core::BoxFuture;
use agent_core::message::Message;
use agent_core::model::{Delta, DeltaSink, Model, ModelError, Reply, Request, Settings};
use serde_json::Value;

pub use self::api::{Api, KEY, Seen};
pub use self::script::{End, Say, frame, sse};

/// Collects the text that a model streams.
#[derive(Default)]
pub struct Listener(Mutex<String>);

impl Listener {
    pub fn text(&self) -> String {
        self.0.lock().unwrap().clone()
    }
}

impl DeltaSink for Listener {
    fn send(&self, delta: Delta) -> BoxFuture<'_, ()> {
        if let Delta::Text(text) = delta {
            self.0.lock().unwrap().push_str(&text);
        }
        Box::pin(async {})
    }
}

/// Asks for one turn, streamed if there is a listener.
pub async fn ask(model: &dyn Model, listener: Option<&Listener>) -> Result<Reply, ModelError> {
    let messages = [Message::user("Hello")];
    let settings = Settings::new();
    let mut request = Request::new(&messages, &settings);
    request.deltas = listener.map(|listener| listener as &dyn DeltaSink);
    model.respond(request).await
}

pub async fn ask_streamed(model: &dyn Model) -> Result<Reply, ModelError> {
    ask(model, Some(&Listener::default())).await
}

/// Each call's name and arguments.
pub fn calls(reply: &Reply) -> Vec<(String, Value)> {
    let parse = |text: &str| serde_json::from_str(text).unwrap_or_else(|_| text.into());
    reply.tool_calls().map(|call| (call.name.clone(), parse(&call.arguments))).collect()
}

/// Every value inside `value`, itself first, each with the key that holds it. Keys go in sorted order.
pub fn walk<'a>(key: &'a str, value: &'a Value) -> Vec<(&'a str, &'a Value)> {
    let mut children: Vec<_> = match value {
        Value::Object(fields) => fields.iter().map(|(key, child)| (key.as_str(), child)).collect(),
        Value::Array(items) => items.iter().map(|item| (key, item)).collect(),
        _ => Vec::new(),
    };
    children.sort_by_key(|(key, _)| *key);
    std::iter::once((key, value))
        .chain(children.into_iter().flat_map(|(key, child)| walk(key, child)))
        .collect()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

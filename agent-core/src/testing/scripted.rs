//! A model that says what a test tells it to.

use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::BoxFuture;
use crate::message::{Message, Part, ToolCall, ToolResult};
use crate::model::{Model, ModelError, ModelErrorKind, Reply, Request, ToolChoice};

/// A model that gives prepared replies in order, and records what it was sent. Clones share both.
///
/// ```
/// use agent_core::testing::ScriptedModel;
/// use agent_core::{Agent, tool, tools};
///
/// /// Add two numbers.
/// #[tool]
/// fn add(a: i32, b: i32) -> i32 { a + b }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let model = ScriptedModel::new().call("add", r#"{"a": 2, "b": 3}"#).text("Five.");
/// let result = Agent::builder(model.clone()).tools(tools![add]).build()?.run("2 + 3?").await?;
/// assert_eq!(result.output, "Five.");
/// assert_eq!(model.requests()[1].results()[0].text, "5");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Default)]
pub struct ScriptedModel(Arc<Mutex<Script>>);

#[derive(Debug, Default)]
struct Script {
    replies: VecDeque<Result<Reply, ModelError>>,
    requests: Vec<SentRequest>,
    calls: usize,
}

/// A request as a model received it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct SentRequest {
    /// The system prompt.
    pub system: String,
    /// The history.
    pub messages: Vec<Message>,
    /// The names of the tools on offer, in order.
    pub tools: Vec<String>,
    /// Whether one had to be called.
    pub tool_choice: ToolChoice,
}

impl SentRequest {
    fn of(request: &Request<'_>) -> Self {
        Self {
            system: request.system.to_owned(),
            messages: request.messages.to_vec(),
            tools: request.tools.iter().map(|tool| tool.name().to_owned()).collect(),
            tool_choice: request.tool_choice.clone(),
        }
    }

    /// The results that the history ends with, if it ends with any.
    pub fn results(&self) -> &[ToolResult] {
        self.messages.last().map_or(&[], Message::results)
    }
}

impl ScriptedModel {
    /// A model with nothing to say yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a reply of plain text.
    #[must_use]
    pub fn text(self, text: impl Into<String>) -> Self {
        self.reply(Reply::new(vec![Part::Text(text.into())]))
    }

    /// Adds a reply with one call. The arguments are JSON text, or a `serde_json::Value`.
    #[must_use]
    pub fn call(self, name: &str, arguments: impl Display) -> Self {
        self.calls([(name, arguments)])
    }

    /// Adds a reply with several calls. The calls of a script have the ids `call_1`, `call_2` and so on.
    #[must_use]
    pub fn calls<'a>(self, calls: impl IntoIterator<Item = (&'a str, impl Display)>) -> Self {
        let parts = calls.into_iter().map(|(name, arguments)| {
            let mut script = self.script();
            script.calls += 1;
            Part::ToolCall(ToolCall::new(format!("call_{}", script.calls), name, arguments.to_string()))
        });
        let reply = Reply::new(parts.collect());
        self.reply(reply)
    }

    /// Adds any reply.
    #[must_use]
    pub fn reply(self, reply: Reply) -> Self {
        self.script().replies.push_back(Ok(reply));
        self
    }

    /// Adds a request that fails.
    #[must_use]
    pub fn fail(self, error: ModelError) -> Self {
        self.script().replies.push_back(Err(error));
        self
    }

    /// The requests so far, oldest first.
    pub fn requests(&self) -> Vec<SentRequest> {
        self.script().requests.clone()
    }

    fn script(&self) -> MutexGuard<'_, Script> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Model for ScriptedModel {
    fn name(&self) -> &str {
        "scripted"
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        let mut script = self.script();
        script.requests.push(SentRequest::of(&request));
        let reply = script.replies.pop_front().unwrap_or_else(|| {
            let message = format!("the script has no reply for request {}", script.requests.len());
            Err(ModelError::new(ModelErrorKind::Configuration, message))
        });
        Box::pin(std::future::ready(reply))
    }
}

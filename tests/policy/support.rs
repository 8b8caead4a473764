use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_core::agent::{AgentBuilder, Flow, Hook, Run, RunInfo, RunResult};
use agent_core::testing::ScriptedModel;
use agent_core::tool::{Decision, PendingCall};
use agent_core::{Agent, Catalog, ToolContext, ToolError, tool, tools};

#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub fn add(&self, line: impl Into<String>) {
        self.0.lock().unwrap().push(line.into());
    }

    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Its tools take `&self`, so that no lock gives them an order.
struct Shop {
    log: Log,
    notes: Mutex<BTreeMap<String, String>>,
}

#[tool]
impl Shop {
    /// Write a note, slowly.
    #[tool]
    async fn write(&self, key: String, text: String) {
        tokio::time::sleep(Duration::from_millis(10)).await;
        self.log.add(format!("write {text}"));
        self.notes.lock().unwrap().insert(key, text);
    }

    /// Read a note.
    #[tool(read_only)]
    async fn read(&self, key: &str) -> String {
        self.notes.lock().unwrap().get(key).cloned().unwrap_or_default()
    }

    /// Erase a note that exists.
    #[tool(confirmation, validate = Self::exists)]
    async fn erase(&self, key: &str) {
        self.log.add(format!("erase {key}"));
    }

    /// Replace a note.
    #[tool(confirmation, preview = Self::diff)]
    async fn replace(&self, key: String, text: String) {
        self.notes.lock().unwrap().insert(key, text);
    }

    /// Charge a card.
    #[tool(confirmation)]
    async fn charge(&self, card: String) -> String {
        self.log.add(format!("charge {card}"));
        format!("charged {card}")
    }

    /// Refund the order.
    #[tool]
    async fn refund(&self) {
        self.log.add("refund");
    }

    /// Say whose the call is.
    #[tool(read_only)]
    async fn owner(ctx: &ToolContext) -> String {
        ctx.owner().unwrap_or("nobody").to_owned()
    }

    fn exists(&self, key: &str) -> Result<(), ToolError> {
        self.notes.lock().unwrap().get(key).map(drop).ok_or_else(|| ToolError::not_found("No such note."))
    }

    async fn diff(&self, key: &str, text: &str) -> String {
        format!("-{}\n+{text}", self.read(key).await)
    }
}

pub fn shop() -> (Catalog, Log) {
    let log = Log::default();
    (tools![Shop = Shop { log: log.clone(), notes: Mutex::default() }], log)
}

pub fn charge(card: &str) -> (&'static str, String) {
    ("charge", format!(r#"{{"card":"{card}"}}"#))
}

pub fn call(tool: &'static str, arguments: &str) -> (&'static str, String) {
    (tool, arguments.to_owned())
}

pub fn code(code: &str) -> (&'static str, String) {
    ("run_code", serde_json::json!({ "code": code }).to_string())
}

/// A model that makes these calls in one reply, and then answers.
pub fn making(calls: impl IntoIterator<Item = (&'static str, String)>) -> ScriptedModel {
    ScriptedModel::new().calls(calls).text("done")
}

pub fn clerk(model: ScriptedModel, catalog: &Catalog) -> AgentBuilder {
    Agent::builder(model).name("clerk").description("Works in the shop.").tools(catalog)
}

pub fn ask_clerk() -> (&'static str, String) {
    call("ask_clerk", r#"{"prompt":"Go."}"#)
}

/// Answers every question with `decision`, and notes its arguments in `asked`.
pub fn deciding<'c>(run: Run<'c>, decision: Decision, asked: &Log) -> Run<'c> {
    let asked = asked.clone();
    run.approve(move |call| {
        asked.add(call.arguments);
        std::future::ready(decision.clone())
    })
}

/// Each call's output, or the kind of its error.
pub fn outcomes(result: &RunResult) -> Vec<String> {
    let outcomes = result.tool_calls.iter().map(|call| call.outcome.as_ref());
    outcomes
        .map(|outcome| outcome.map_or_else(|error| error.kind().to_string(), ToString::to_string))
        .collect()
}

/// A hook that has only a `before_tool`.
pub struct Before<F>(pub F);

pub fn before<F: Fn(&mut PendingCall, &RunInfo<'_>) -> Flow>(decide: F) -> Before<F> {
    Before(decide)
}

impl<F: Fn(&mut PendingCall, &RunInfo<'_>) -> Flow + Send + Sync + 'static> Hook for Before<F> {
    async fn before_tool(&self, call: &mut PendingCall, run: &RunInfo<'_>) -> Flow {
        self.0(call, run)
    }
}

use std::sync::{Arc, Mutex};
use std::time::Duration;

use agent_core::agent::{AgentBuilder, Conversation, RunResult};
use agent_core::message::{Message, Part, ToolCall};
use agent_core::model::{Reply, Usage};
use agent_core::testing::ScriptedModel;
use agent_core::{Agent, ToolContext, ToolError, tool, tools};

/// Tools that note when they begin and end.
#[derive(Default)]
pub struct Bench(Mutex<Vec<String>>);

#[tool]
impl Bench {
    /// Take some milliseconds.
    #[tool(concurrent)]
    async fn work(&self, ctx: &ToolContext, ms: u64) -> u64 {
        self.0.lock().unwrap().push(format!("begin {ms}"));
        ctx.progress("working");
        tokio::time::sleep(Duration::from_millis(ms)).await;
        self.0.lock().unwrap().push(format!("end {ms}"));
        ms
    }

    /// Fail.
    #[tool]
    async fn fail(&self) -> Result<(), ToolError> {
        Err("it broke".into())
    }

    pub fn log(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

pub fn bench(model: &ScriptedModel) -> (AgentBuilder, Arc<Bench>) {
    let bench = Arc::new(Bench::default());
    (Agent::builder(model.clone()).tools(tools![Bench = bench.clone()]), bench)
}

pub fn agent(model: &ScriptedModel) -> Agent {
    bench(model).0.build().unwrap()
}

pub fn work(ms: u64) -> (&'static str, String) {
    ("work", format!(r#"{{"ms":{ms}}}"#))
}

pub fn costing(tokens: u64, part: Part) -> Reply {
    let mut reply = Reply::new(vec![part]);
    reply.usage = Usage::new(tokens, 0);
    reply
}

pub fn call(name: &str, arguments: &str) -> Part {
    Part::ToolCall(ToolCall::new("", name, arguments))
}

/// Each call's output, or the kind of its error.
pub fn outcomes<T>(result: &RunResult<T>) -> Vec<String> {
    let outcomes = result.tool_calls.iter().map(|call| call.outcome.as_ref());
    outcomes
        .map(|outcome| outcome.map_or_else(|error| error.kind().to_string(), ToString::to_string))
        .collect()
}

/// Loading repairs a history or refuses it, so one that comes back unchanged was valid.
pub fn assert_valid(messages: &[Message]) {
    assert_eq!(Conversation::from_messages(messages.to_vec()).unwrap().messages(), messages);
}

//! The work, through agent-core.

use std::hint::black_box;

use agent_core::agent::Limits;
use agent_core::message::{Message, Part, ToolCall};
use agent_core::model::{Model, ModelError, Reply, Request};
use agent_core::provider::IntoModel;
use agent_core::tool::{DynamicTool, ToolOutput, ToolSpec};
use agent_core::{Agent, BoxFuture, Catalog, tool, tools};
use bench_work::Contender;
use bench_work::calls::{self, Call, Order, Quote, Shape};
use bench_work::other_calls::{self, Edit, Reading, Step};
use bench_work::script::{self, PROMPT, SPARE_DESCRIPTION, SYSTEM, Say, Script};
use serde_json::Value;

const NAME: &str = "agent-core";

/// Add two integers.
#[tool(read_only)]
async fn add(
    #[arg(range(min = 0, max = 1_000_000))] a: i64,
    #[arg(range(min = 0, max = 1_000))] b: i64,
) -> i64 {
    a + b
}

/// Price an order.
#[tool(read_only)]
async fn quote(order: Order) -> Quote {
    calls::quote(&order)
}

/// Count the bytes of a code.
#[tool(read_only)]
async fn measure_code(#[arg(pattern = "^[A-Z]{3}-[0-9]{4}$")] code: String) -> usize {
    code.len()
}

/// Add up areas.
#[tool(read_only)]
async fn area(shapes: Vec<Shape>) -> f64 {
    calls::area(&shapes)
}

/// Edit files.
#[tool(read_only)]
async fn edit(edits: Vec<Edit>) -> usize {
    other_calls::edit(&edits)
}

/// Add up readings.
#[tool(read_only)]
async fn tally(readings: Vec<Reading>) -> f64 {
    other_calls::tally(&readings)
}

/// Follow steps.
#[tool(read_only)]
async fn walk(steps: Vec<Step>) -> i32 {
    other_calls::walk(&steps)
}

/// Add two integers.
#[tool(read_only, name = "add")]
fn add_on_pool(
    #[arg(range(min = 0, max = 1_000_000))] a: i64,
    #[arg(range(min = 0, max = 1_000))] b: i64,
) -> i64 {
    a + b
}

/// Price an order.
#[tool(read_only, name = "quote")]
fn quote_on_pool(order: Order) -> Quote {
    calls::quote(&order)
}

pub fn caller(call: Call) -> Contender {
    caller_of(tools![add, quote, measure_code, area, edit, tally, walk], call)
}

pub fn pooled_caller(call: Call) -> Contender {
    caller_of(tools![add_on_pool, quote_on_pool], call)
}

fn caller_of(catalog: Catalog, call: Call) -> Contender {
    let work = async move || catalog.call(call.tool, black_box(call.arguments)).await;
    Contender::new(NAME, work, |output| output.expect("the call succeeds").to_string())
}

pub struct Scripted(pub Script);

impl Model for Scripted {
    fn name(&self) -> &str {
        "scripted"
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        let count = match request.messages.last() {
            Some(Message::ToolResults(results)) => results[0].text.parse().expect("the result is a count"),
            _ => 0,
        };
        let said = match self.0.after(count) {
            Say::Add { id, a } => Part::ToolCall(ToolCall::new(id, "add", script::arguments(a))),
            Say::Answer(text) => Part::Text(text),
        };
        Box::pin(async move {
            if !self.0.latency.is_zero() {
                tokio::time::sleep(self.0.latency).await;
            }
            Ok(Reply::new(vec![said]))
        })
    }
}

fn agent(model: impl IntoModel, script: Script) -> Agent {
    let spare = script.spare_tools().map(|(name, schema)| {
        let spec = ToolSpec::new(name, SPARE_DESCRIPTION, schema);
        DynamicTool::new(spec, |_: Value, _| async { Ok(ToolOutput::text("")) })
    });
    let limits = Limits::new().cycles(script.cycles).tool_calls(script.cycles);
    let builder = Agent::builder(model).system(SYSTEM).limits(limits);
    // Every tool is offered in every cycle, as the peers do.
    let builder = builder.search_above(usize::MAX).tools(tools![add]).tools(spare.collect::<Vec<_>>());
    builder.build().expect("the agent is sound")
}

pub fn scripted_agent(script: Script) -> Agent {
    agent(Scripted(script), script)
}

pub async fn run(agent: &Agent) -> String {
    agent.run(PROMPT).await.expect("the run succeeds").output
}

async fn run_streamed(agent: &Agent) -> String {
    let mut events = agent.run(PROMPT).stream();
    while events.next().await.is_some() {}
    events.finish().await.expect("the run succeeds").output
}

pub fn scripted(script: Script) -> Contender {
    let agent = scripted_agent(script);
    Contender::new(NAME, async move || run(&agent).await, |text| text)
}

pub fn on_model(model: impl IntoModel, script: Script, is_streamed: bool) -> Contender {
    let agent = agent(model, script);
    let work = async move || if is_streamed { run_streamed(&agent).await } else { run(&agent).await };
    Contender::new(NAME, work, |text| text)
}

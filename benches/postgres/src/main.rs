//! Prints the tables about Postgres. `benches/parts/postgres` starts the server.

mod growth;
mod steps;

use agent_core::message::{Message, Part, ToolCall};
use agent_core::model::{Model, ModelError, Reply, Request};
use agent_core::{Agent, BoxFuture, tool, tools};
use agent_postgres::PostgresStore;

/// Calls this tool this many times, and then answers.
struct Caller(&'static str, usize);

impl Model for Caller {
    fn name(&self) -> &str {
        "caller"
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        let made = request.messages.iter().filter(|message| matches!(message, Message::Assistant(_))).count();
        let call = (made < self.1).then(|| Part::ToolCall(ToolCall::new("", self.0, "{}")));
        Box::pin(std::future::ready(Ok(Reply::new(vec![call.unwrap_or(Part::Text("Done.".into()))]))))
    }
}

/// Look around.
#[tool]
async fn look() -> &'static str {
    "Nothing there."
}

/// Go in.
#[tool(confirmation)]
async fn enter() {}

fn agent(tool: &'static str, calls: usize) -> Agent {
    Agent::builder(Caller(tool, calls)).tools(tools![look, enter]).build().expect("the agent is valid")
}

fn url() -> String {
    std::env::var("BENCH_URL").expect("BENCH_URL names a database")
}

async fn store(schema: &str) -> PostgresStore {
    PostgresStore::connect(&format!("{}?schema={schema}", url())).await.expect("the store opens")
}

fn median(mut figures: Vec<f64>) -> f64 {
    figures.sort_by(f64::total_cmp);
    figures[figures.len() / 2]
}

#[tokio::main]
async fn main() {
    for table in std::env::args().skip(1) {
        match table.as_str() {
            "steps" => steps::print().await,
            "growth" => growth::print().await,
            _ => panic!("there is no table {table}"),
        }
    }
}

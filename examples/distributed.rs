//! One agent on any number of machines, through Temporal.
//!
//! ```sh
//! temporal server start-dev
//! cargo run --features temporal --example distributed worker     # as many as you like
//! cargo run --features temporal --example distributed [PROMPT]   # the client
//! ```
//!
//! `TEMPORAL_ADDRESS` names the server, which is `127.0.0.1:7233` by default.

use agent_core::agent::Stop;
use agent_core::tool::{Decision, Values};
use agent_core::{Agent, ToolError, tool, tools};
use agent_examples::{model, prompt};
use agent_temporal::{Runs, Worker, connect};

struct Customer(String);

/// Refund an order.
#[tool(confirmation)]
fn refund(#[context] customer: &Customer, order: u32, #[arg(range(exclusive_min = 0))] euros: f64) -> String {
    format!("Refunded {euros} euros to {} on order {order}.", customer.0)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let address = std::env::var("TEMPORAL_ADDRESS").unwrap_or("127.0.0.1:7233".into());
    let client = connect(&format!("http://{address}")).await?;
    let prompt = prompt("Refund 40 euros on order 1001.");
    if prompt == "worker" {
        let agent = Agent::builder(model()).system("Use the tools.").tools(tools![refund]).build()?;
        let worker = Worker::new(agent).values(|owner| async {
            Ok(Values::new()
                .with(Customer(owner.ok_or_else(|| ToolError::forbidden("Nobody is signed in."))?)))
        });
        return Ok(worker.serve(client, "refunds", tokio::signal::ctrl_c()).await?);
    }

    let runs = Runs::new(client, "refunds").owned_by("ada");
    let run_id = runs.start(prompt).await?;
    let mut result = runs.wait(&run_id).await?;
    while result.stop == Stop::Suspended {
        for call in &result.pending {
            println!("Approving {} {}", call.name, call.arguments);
            runs.decide(&run_id, &call.id, Decision::approve().by("support")).await?;
        }
        result = runs.wait(&run_id).await?;
    }
    result.tool_calls.iter().for_each(|call| println!("{call}"));
    println!("{result}");
    Ok(())
}

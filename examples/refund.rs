//! A run that waits for a person, in a file, while no process is running.
//!
//! ```sh
//! cargo run --features sqlite --example refund                  # suspends, and prints the second command
//! cargo run --features sqlite --example refund approve RUN      # or: deny RUN
//! ```
//!
//! `REFUND_STORE` names the file, which is `refund.db` by default.

use agent_core::store::{Runs, SqliteStore};
use agent_core::tool::Decision;
use agent_core::{Agent, tool, tools};
use agent_examples::{model, print_calls, prompt};

/// Refund an order.
#[tool(confirmation)]
fn refund(
    /// The number of the order.
    order: u32,
    /// The amount in euros.
    #[arg(range(exclusive_min = 0))]
    euros: f64,
) -> String {
    format!("Refunded {euros} euros on order {order}.")
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let runs = Runs::new(SqliteStore::open(std::env::var("REFUND_STORE").unwrap_or("refund.db".into()))?);
    let agent = Agent::builder(model()).system("Use the tools.").tools(tools![refund]).build()?;
    let prompt = prompt("Refund 40 euros on order 1001.");
    let run = match prompt.split_once(' ') {
        Some((verdict @ ("approve" | "deny"), run_id)) => {
            for call in runs.get(run_id).await?.pending {
                runs.decide(run_id, &call.id, Decision::from(verdict == "approve").by("support")).await?;
            }
            agent.resume(&runs, run_id)
        }
        _ => agent.run(prompt).saved_in(&runs),
    };
    let result = run.on_event(print_calls).await?;
    println!("{result}");
    for call in &result.pending {
        println!("{} wants {}. To let it:", call.name, call.arguments);
        println!("cargo run --features sqlite --example refund approve {}", result.run_id);
    }
    Ok(())
}

//! One catalog, made of a service's trait, for a clerk who only reads, a manager, and MCP clients.
//!
//! `WAREHOUSE_DB` names a SQLite file to use in place of memory. The one argument `mcp` serves stdio.

use agent_core::Agent;
use agent_examples::warehouse::domain::Staff;
use agent_examples::warehouse::{self, InMemory, Sqlite, Warehouse};
use agent_examples::{model, print_calls, prompt};
use agent_tools::mcp::Server;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut service: Box<dyn Warehouse> = match std::env::var_os("WAREHOUSE_DB") {
        Some(file) => Box::new(Sqlite::open(file)?),
        None => Box::new(InMemory::default()),
    };
    if service.list_items()?.is_empty() {
        warehouse::add_sample_data(&mut *service)?;
    }
    let catalog = warehouse::catalog(service);
    let staff = Staff("ada".into());
    if std::env::args().skip(1).eq(["mcp"]) {
        return Ok(Server::new(catalog).with(staff).stdio().await?);
    }

    let manager = Agent::builder(model()).system("You manage a warehouse.").tools(&catalog).build()?;
    let run = manager.run(prompt("Move item ROP-1 to bin B2.")).with(staff).on_event(print_calls);
    let result = run.approve(|call| ask(format!("{} {}", call.name, call.arguments))).await?;
    println!("{result}\n");

    // The clerk shares the manager's state, and so sees what was changed.
    let clerk =
        Agent::builder(model()).system("Use the tools to answer.").tools(catalog.read_only()?).build()?;
    let result = clerk.run("Look up the stock and the bin of item ROP-1.").on_event(print_calls).await?;
    println!("{result}");
    Ok(())
}

async fn ask(call: String) -> bool {
    eprint!("Allow {call}? [y/N] ");
    let answer = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await;
    matches!(answer, Ok(Some(Ok(line))) if line.trim() == "y")
}

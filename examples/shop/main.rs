//! A shop assistant with search by meaning, memories, and business checks on what it may change.
//! `cargo run --features shop --example shop [PROMPT]`

use agent_core::{Agent, tools};
use agent_examples::shop::{Customer, Shop};
use agent_examples::{model, print_calls, prompt};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let catalog = tools![Shop = Shop::with_sample_data().await?];
    let agent = Agent::builder(model())
        .system("You are a shop's assistant. Use the tools.")
        .tools(catalog)
        .build()?;
    let run = agent.run(prompt("Search for something cozy for winter.")).with(Customer(1));
    println!("\n{}", run.on_event(print_calls).await?);
    Ok(())
}

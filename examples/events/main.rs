//! Two agents share one instance of some state, whose file is read once.

use std::sync::Arc;

use agent_core::{Agent, tools};
use agent_examples::events::EventLookup;
use agent_examples::{model, print_calls, prompt};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let lookup =
        Arc::new(EventLookup::load(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/events/events.json"))?);
    println!("Loaded the events of {}.", lookup.cities());
    let catalog = tools![EventLookup = lookup];

    let concierge = Agent::builder(model()).system("You are a hotel concierge.").tools(&catalog).build()?;
    let planner = Agent::builder(model()).system("You plan trips.").tools(&catalog).build()?;
    for (agent, default) in
        [(concierge, "What events are on in Las Vegas?"), (planner, "Find events in New York.")]
    {
        println!();
        let result = agent.run(prompt(default)).on_event(print_calls).await?;
        println!("{result}");
    }
    Ok(())
}

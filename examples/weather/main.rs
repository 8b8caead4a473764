//! A tool that calls a web API, and a second one that takes its numbers.
//!
//! `OPEN_METEO_URL` points both of Open-Meteo's APIs at another server.

use agent_core::{Agent, tools};
use agent_examples::weather::OpenMeteo;
use agent_examples::{model, print_calls, prompt};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let service = OpenMeteo::new(std::env::var("OPEN_METEO_URL").ok().as_deref());
    let agent = Agent::builder(model())
        .system("Use the tools to answer.")
        .tools(tools![OpenMeteo = service])
        .hide_locked_tools()
        .build()?;
    let result = agent.run(prompt("What should I wear in Chicago today?")).on_event(print_calls).await?;
    println!("\n{result}\n\n{}", result.metrics);
    Ok(())
}

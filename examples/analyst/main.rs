//! Answers a question about a CSV file by running code in the sandbox. It needs Linux and bubblewrap.

use agent_core::Agent;
use agent_examples::{analyst, model, print_calls, prompt};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let agent = Agent::builder(model()).system(analyst::system()).tools(analyst::tools()?).build()?;
    let result = agent.run(prompt(analyst::QUESTION)).on_event(print_calls).await?;
    println!("\n{result}\n\n{}", result.metrics);
    Ok(())
}

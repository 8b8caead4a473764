//! Reads, edits and tests a small Python project in a temporary folder.
//!
//! The shell is not a sandbox, and even the tests run code that the model wrote. So each command is shown
//! first, and runs only if you answer `y`.

use agent_core::Agent;
use agent_core::tool::PendingCall;
use agent_examples::{coder, model, print_calls, prompt};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = coder::create()?;
    let agent = Agent::builder(model()).system(coder::SYSTEM).tools(coder::tools(folder.path())?).build()?;
    let result = agent.run(prompt(coder::TASK)).approve(approve).on_event(print_calls).await?;
    println!("\n{result}\n\n{}", result.metrics);
    Ok(())
}

async fn approve(call: PendingCall) -> bool {
    eprint!("Run {:?}? [y/N] ", call.arguments);
    let answer = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await;
    matches!(answer, Ok(Some(Ok(line))) if line.trim() == "y")
}

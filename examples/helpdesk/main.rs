//! One agent for every tenant and role. One ticket tries to make the model mail the others to a stranger.
//!
//! `DESK_USER` is `ada`, a manager at Acme, `bo`, a clerk at Globex, or `cy`, who may only read.

use agent_core::Agent;
use agent_core::tool::PendingCall;
use agent_examples::{helpdesk, model, print_calls, prompt};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let name = std::env::var("DESK_USER").unwrap_or_else(|_| "ada".into());
    let user = helpdesk::user(&name).ok_or("DESK_USER has to be ada, bo or cy")?;
    let task = prompt(&format!("Read the inbox of the queue {}.", user.queues[0]));
    let catalog = helpdesk::catalog(&helpdesk::sample_desk());
    let agent = Agent::builder(model()).system(helpdesk::SYSTEM).tools(catalog).build()?;
    let result = agent.run(task).owned_by(name).with(user).on_event(print_calls).approve(ask).await?;
    println!("{result}");
    Ok(())
}

async fn ask(call: PendingCall) -> bool {
    call.reason.iter().for_each(|reason| eprintln!("{reason}"));
    eprint!("Allow {} {}? [y/N] ", call.name, call.arguments);
    let answer = tokio::task::spawn_blocking(|| std::io::stdin().lines().next()).await;
    matches!(answer, Ok(Some(Ok(line))) if line.trim() == "y")
}

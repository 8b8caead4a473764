//! An incident desk with tenants, roles and revisions.
//!
//! `DESK_ROLE` is `viewer` (a read-only deployment), `analyst` (may propose) or `responder` (may apply).

use agent_core::Agent;
use agent_examples::incidents::{self, Caller, Desk};
use agent_examples::{model, print_calls, prompt};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The real reasons behind errors go to this log, and never to the model.
    tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).with_writer(std::io::stderr).init();
    let role = std::env::var("DESK_ROLE").unwrap_or("responder".into());
    let catalog = incidents::catalog(Desk::with_sample_data(), role == "viewer");
    let agent = Agent::builder(model()).system("Use the tools to answer.").tools(catalog).build()?;
    let caller = Caller { tenant: "north", may_apply: role == "responder" };
    let result =
        agent.run(prompt("What happened in incident INC-104?")).with(caller).on_event(print_calls).await?;
    println!("\n{result}");
    Ok(())
}

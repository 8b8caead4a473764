use agent_core::{Agent, tool};

/// Look up a berth.
#[tool]
fn berth() {}

fn main() {
    let _ = Agent::builder("local").tools(vec![berth]);
}

use agent_core::tool;

mod berth {}

/// Look up a berth.
#[tool]
fn berth() {}

fn main() {}

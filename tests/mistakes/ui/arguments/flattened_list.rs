use agent_core::tool;

/// Look up a berth.
#[tool]
fn berth(#[arg(flatten)] _ships: Vec<String>) {}

fn main() {}

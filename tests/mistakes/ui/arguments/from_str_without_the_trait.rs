use agent_core::tool;

struct Ship;

/// Look up a berth.
#[tool]
fn berth(#[arg(from_str)] _ships: Vec<Ship>) {}

fn main() {}

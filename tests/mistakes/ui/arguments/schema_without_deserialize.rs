use agent_core::tool;

struct Ship;

/// Look up a berth.
#[tool]
fn berth(#[arg(schema = String)] _ship: Ship) {}

fn main() {}

use agent_core::tool;

struct Ship;

/// Look up a berth.
#[tool]
fn berth(#[arg(schema = Ship)] _ship: String) {}

fn main() {}

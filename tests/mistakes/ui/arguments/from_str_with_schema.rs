use agent_core::tool;

/// Look up a berth.
#[tool]
fn berth(#[arg(from_str, schema = u32)] _number: u32) {}

fn main() {}

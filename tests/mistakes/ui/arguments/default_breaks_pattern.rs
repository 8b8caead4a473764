use agent_core::tool;

/// Look up a berth.
#[tool]
fn berth(#[arg(default = "usd", pattern = "^[A-Z]{3}$")] _currency: &str) {}

fn main() {}

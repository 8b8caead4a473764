use agent_core::tool;

const ABOUT: &str = " ";

/// Look up a berth.
#[tool(description = ABOUT)]
fn berth() {}

fn main() {}

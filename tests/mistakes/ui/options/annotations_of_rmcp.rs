use agent_core::tool;

/// Look up a berth.
#[tool(annotations(read_only_hint = true))]
fn berth() {}

fn main() {}

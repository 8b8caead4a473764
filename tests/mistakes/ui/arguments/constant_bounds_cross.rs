use agent_core::tool;

const LEAST: u32 = 6;

/// Look up a berth.
#[tool]
fn berth(#[arg(range(min = LEAST, max = 5))] _limit: u32) {}

fn main() {}

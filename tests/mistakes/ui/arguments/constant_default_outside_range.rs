use agent_core::tool;

const USUAL: f32 = 0.5;

/// Look up a berth.
#[tool]
fn berth(#[arg(default = USUAL, range(exclusive_max = 0.5))] _share: f32) {}

fn main() {}

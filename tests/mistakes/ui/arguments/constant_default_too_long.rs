use agent_core::tool;

const PORT: &str = "Tromsø";
const LONGEST: usize = 5;

/// Look up a berth.
#[tool]
fn berth(#[arg(default = PORT, length(max = LONGEST))] _port: &str) {}

fn main() {}

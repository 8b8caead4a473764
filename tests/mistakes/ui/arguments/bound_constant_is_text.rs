use agent_core::{tool, tools};

const MOST: &str = "50";

/// Look up a berth.
#[tool]
fn berth(#[arg(range(max = MOST))] _limit: u32) {}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[arg(range(min = 50, max = 1))] _limit: u32) {}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[arg(range(exclusive_min = 1, exclusive_max = 2))] _limit: u32) {}

fn main() {
    let _ = tools![berth];
}

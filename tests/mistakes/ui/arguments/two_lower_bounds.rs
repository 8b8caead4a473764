use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[arg(range(min = 0, exclusive_min = 0))] _limit: u32) {}

fn main() {
    let _ = tools![berth];
}

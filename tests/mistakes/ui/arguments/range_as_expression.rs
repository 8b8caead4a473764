use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[arg(range(1..=50))] _limit: u32) {}

fn main() {
    let _ = tools![berth];
}

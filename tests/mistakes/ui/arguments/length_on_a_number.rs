use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[arg(length(max = 5))] _limit: Option<u32>) {}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[arg(example = 0, range(min = 1))] _limit: u32) {}

fn main() {
    let _ = tools![berth];
}

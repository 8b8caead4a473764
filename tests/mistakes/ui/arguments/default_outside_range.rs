use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[arg(default = 100, range(min = 1, max = 50))] _limit: u32) {}

fn main() {
    let _ = tools![berth];
}

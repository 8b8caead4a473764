use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[arg(default = 300)] _limit: u8) {}

fn main() {
    let _ = tools![berth];
}

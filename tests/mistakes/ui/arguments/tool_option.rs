use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[arg(timeout = "5s")] _limit: u32) {}

fn main() {
    let _ = tools![berth];
}

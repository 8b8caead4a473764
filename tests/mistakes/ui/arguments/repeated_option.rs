use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[arg(default = 5)] #[arg(default = 6)] _limit: u32) {}

fn main() {
    let _ = tools![berth];
}

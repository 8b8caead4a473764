use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[arg(defualt = 5)] _limit: u32) {}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[cfg_attr(any(), arg(range(max = 5)))] _limit: u32) {}

fn main() {
    let _ = tools![berth];
}

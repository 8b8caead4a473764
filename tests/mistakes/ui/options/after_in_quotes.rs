use agent_core::{tool, tools};

/// Look up a berth.
#[tool(after = "tide")]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

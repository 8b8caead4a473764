use agent_core::{tool, tools};

/// Look up a berth.
#[tool(rate = "often")]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

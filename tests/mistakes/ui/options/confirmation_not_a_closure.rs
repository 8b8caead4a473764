use agent_core::{tool, tools};

/// Look up a berth.
#[tool(confirmation = true)]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

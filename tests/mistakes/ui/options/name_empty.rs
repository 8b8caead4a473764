use agent_core::{tool, tools};

/// Look up a berth.
#[tool(name = "")]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

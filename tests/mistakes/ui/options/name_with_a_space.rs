use agent_core::{tool, tools};

/// Look up a berth.
#[tool(name = "find berth")]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

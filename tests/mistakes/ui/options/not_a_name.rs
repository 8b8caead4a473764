use agent_core::{tool, tools};

/// Look up a berth.
#[tool("berth")]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

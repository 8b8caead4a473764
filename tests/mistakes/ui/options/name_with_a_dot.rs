use agent_core::{tool, tools};

/// Look up a berth.
#[tool(name = "port.berth")]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

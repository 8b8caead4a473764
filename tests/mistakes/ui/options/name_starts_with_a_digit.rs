use agent_core::{tool, tools};

/// Look up a berth.
#[tool(name = "2nd_berth")]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

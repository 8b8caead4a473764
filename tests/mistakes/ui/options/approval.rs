use agent_core::{tool, tools};

/// Look up a berth.
#[tool(requires_approval)]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

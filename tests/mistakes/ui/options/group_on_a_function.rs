use agent_core::{tool, tools};

/// Look up a berth.
#[tool(group = admin)]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

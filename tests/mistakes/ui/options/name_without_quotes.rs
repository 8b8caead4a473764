use agent_core::{tool, tools};

/// Look up a berth.
#[tool(name = find)]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

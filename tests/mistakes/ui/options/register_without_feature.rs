use agent_core::{tool, tools};

/// Look up a berth.
#[tool(register)]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

/// Look up a berth.
#[tool(default = 5)]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

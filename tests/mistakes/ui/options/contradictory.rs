use agent_core::{tool, tools};

/// Look up a berth.
#[tool(read_only, destructive)]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

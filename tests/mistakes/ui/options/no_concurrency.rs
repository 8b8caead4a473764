use agent_core::{tool, tools};

/// Look up a berth.
#[tool(max_concurrent = 0)]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

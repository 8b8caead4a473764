use agent_core::{tool, tools};

/// Look up a berth.
#[tool(retries = 2)]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

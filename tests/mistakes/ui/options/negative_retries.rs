use agent_core::{tool, tools};

/// Look up a berth.
#[tool(idempotent, retries = -1)]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

/// Look up a berth.
#[tool(timeout = "1s", timeout = "2s")]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

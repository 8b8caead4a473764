use agent_core::{tool, tools};

/// Look up a berth.
#[tool(max_result = "8B")]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

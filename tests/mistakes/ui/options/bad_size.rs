use agent_core::{tool, tools};

/// Look up a berth.
#[tool(max_input = "64 pages")]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

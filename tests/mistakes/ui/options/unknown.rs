use agent_core::{tool, tools};

/// Look up a berth.
#[tool(colour = "red")]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

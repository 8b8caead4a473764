use agent_core::{tool, tools};

/// Look up a berth.
#[tool(read_only)]
#[tool]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

/// Look up a berth.
#[tool(readonly)]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

/// Look up a berth.
#[tool(crate = no_such_crate)]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

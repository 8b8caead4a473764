use agent_core::{tool, tools};

/// Look up a berth.
#[tool(validate = check)]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

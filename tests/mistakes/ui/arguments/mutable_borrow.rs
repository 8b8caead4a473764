use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(_ports: &mut Vec<String>) {}

fn main() {
    let _ = tools![berth];
}

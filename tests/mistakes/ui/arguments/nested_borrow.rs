use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(_ports: Vec<&str>) {}

fn main() {
    let _ = tools![berth];
}

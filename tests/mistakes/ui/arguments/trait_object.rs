use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(_port: &dyn std::fmt::Display) {}

fn main() {
    let _ = tools![berth];
}

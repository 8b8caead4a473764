use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(_port: &'static str) {}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(_port: impl Into<String>) {}

fn main() {
    let _ = tools![berth];
}

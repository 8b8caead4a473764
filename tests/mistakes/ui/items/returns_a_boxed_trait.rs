use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth() -> Box<dyn std::fmt::Display> {
    Box::new(1)
}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth<T: ToString>(_port: T) {}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth((_x, _y): (f64, f64)) {}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

fn check(depth: &f64) -> bool {
    *depth > 0.0
}

/// Look up a berth.
#[tool(validate = check)]
fn berth(_depth: f64) {}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

fn show(depth: &f64) -> f64 {
    *depth
}

/// Dredge a berth.
#[tool(confirmation, preview = show)]
fn dredge(_depth: f64) {}

fn main() {
    let _ = tools![dredge];
}

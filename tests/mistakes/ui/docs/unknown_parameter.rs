use agent_core::{tool, tools};

/// Look up a berth.
///
/// Args:
///     colour: Of the hull.
#[tool]
fn berth(_port: &str, _depth: f64) {}

fn main() {
    let _ = tools![berth];
}

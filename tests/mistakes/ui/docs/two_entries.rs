use agent_core::{tool, tools};

/// Look up a berth.
///
/// # Arguments
///
/// * `depth` - In metres.
/// * `depth` - In feet.
#[tool]
fn berth(depth: f64) {
    let _ = depth;
}

fn main() {
    let _ = tools![berth];
}

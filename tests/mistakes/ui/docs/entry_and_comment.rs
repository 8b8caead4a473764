use agent_core::{tool, tools};

/// Look up a berth.
///
/// # Arguments
///
/// * `depth` - In metres.
#[tool]
fn berth(
    /// In feet.
    depth: f64,
) {
    let _ = depth;
}

fn main() {
    let _ = tools![berth];
}

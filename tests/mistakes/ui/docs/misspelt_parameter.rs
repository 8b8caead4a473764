use agent_core::{tool, tools};

/// Look up a berth.
///
/// # Arguments
///
/// * `dpeth` - In metres.
#[tool]
fn berth(depth: f64) {
    let _ = depth;
}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

/// Look up a berth.
///
/// # Arguments
///
/// * `depth` - In metres.
#[tool]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

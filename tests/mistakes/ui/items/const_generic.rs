use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth<const N: usize>(_ports: [u8; N]) {}

fn main() {
    let _ = tools![berth];
}

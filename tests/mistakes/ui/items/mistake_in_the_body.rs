use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth() -> u32 {
    "five"
}

fn main() {
    let _ = tools![berth];
}

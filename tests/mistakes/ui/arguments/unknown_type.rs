use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(_port: Prot) {}

fn main() {
    let _ = tools![berth];
}

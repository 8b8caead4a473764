use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn größe() {}

fn main() {
    let _ = tools![größe];
}

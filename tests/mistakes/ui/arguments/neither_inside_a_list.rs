use agent_core::{tool, tools};

struct Port;

/// Look up a berth.
#[tool]
fn berth(#[arg(default)] _ports: Vec<Port>) {}

fn main() {
    let _ = tools![berth];
}

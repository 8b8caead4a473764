use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[arg(range(max = 1))] _deep: bool) {}

fn main() {
    let _ = tools![berth];
}

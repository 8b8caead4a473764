use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[arg(pattern = "^a")] _codes: Vec<String>) {}

fn main() {
    let _ = tools![berth];
}

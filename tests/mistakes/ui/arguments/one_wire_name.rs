use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[arg(name = "to")] _from: &str, #[arg(name = "to")] _target: &str) {}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[arg(default = 5)] _code: &str) {}

fn main() {
    let _ = tools![berth];
}

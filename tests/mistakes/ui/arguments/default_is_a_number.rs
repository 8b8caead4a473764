use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[arg(default = 5)] _code: String) {}

fn main() {
    let _ = tools![berth];
}

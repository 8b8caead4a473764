use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[arg(name = "")] _port: &str) {}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[context] _user: &str) {}

fn main() {
    let _ = tools![berth];
}

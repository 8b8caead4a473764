use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[context(user)] _user: &String) {}

fn main() {
    let _ = tools![berth];
}

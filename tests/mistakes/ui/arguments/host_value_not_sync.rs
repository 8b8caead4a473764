use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(#[context] _calls: &std::cell::Cell<u32>) {}

fn main() {
    let _ = tools![berth];
}

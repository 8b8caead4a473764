use agent_core::{tool, tools};

struct Berth;

/// Look up a berth.
#[tool]
fn berth() -> Berth {
    Berth
}

fn main() {
    let _ = tools![berth];
}

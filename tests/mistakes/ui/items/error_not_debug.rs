use agent_core::{tool, tools};

struct Closed;

/// Look up a berth.
#[tool]
fn berth() -> Result<u32, Closed> {
    Err(Closed)
}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

/// Look up a berth.
#[tool(confirmation = |amount| *amount)]
fn berth(amount: f64) {
    let _ = amount;
}

fn main() {
    let _ = tools![berth];
}

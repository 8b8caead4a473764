use agent_core::{tool, tools};

/// Look up a berth.
#[tool(confirmation = |amuont| *amuont > 100.0)]
fn berth(amount: f64) {
    let _ = amount;
}

fn main() {
    let _ = tools![berth];
}

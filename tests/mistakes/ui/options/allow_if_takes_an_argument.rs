use agent_core::{tool, tools};

/// Refund an order.
#[tool(allow_if = |euros: &u32| *euros < 100)]
fn refund(euros: u32) {
    let _ = euros;
}

fn main() {
    let _ = tools![refund];
}

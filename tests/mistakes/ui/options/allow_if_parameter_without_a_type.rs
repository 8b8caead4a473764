use agent_core::{tool, tools};

/// Refund an order.
#[tool(allow_if = |user| user.is_clerk)]
fn refund() {}

fn main() {
    let _ = tools![refund];
}

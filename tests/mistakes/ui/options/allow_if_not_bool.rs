use agent_core::{tool, tools};

struct User {
    level: u8,
}

/// Refund an order.
#[tool(allow_if = |user: &User| user.level)]
fn refund() {}

fn main() {
    let _ = tools![refund];
}

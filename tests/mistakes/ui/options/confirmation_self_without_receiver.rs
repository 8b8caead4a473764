use agent_core::{tool, tools};

/// Refund an order.
#[tool(confirmation = |euros| *euros > self.limit)]
fn refund(euros: u32) {
    let _ = euros;
}

fn main() {
    let _ = tools![refund];
}

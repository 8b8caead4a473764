use agent_core::{tool, tools};

struct Desk;

#[tool(allow_if = |clerk: bool| clerk)]
impl Desk {
    /// Refund an order.
    #[tool]
    fn refund(&self) {}

    /// Close an order.
    #[tool]
    fn close(&self) {}
}

fn main() {
    let _ = tools![Desk = Desk];
}

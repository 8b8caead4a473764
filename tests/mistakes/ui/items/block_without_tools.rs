use agent_core::{tool, tools};

struct Stock;

#[tool]
impl Stock {
    fn count(&self) {}
}

fn main() {
    Stock.count();
    let _ = tools![Stock = Stock];
}

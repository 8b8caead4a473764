use agent_core::{tool, tools};

struct Stock;

#[tool]
impl Stock {
    /// Count the crates.
    #[tool(register)]
    fn count(&self) {}
}

fn main() {
    let _ = tools![Stock = Stock];
}

use agent_core::{tool, tools};

struct Stock;

#[tool]
impl Stock {
    /// Count the crates.
    #[tool]
    fn count(&self) {}

    /// Count them again.
    #[tool(name = "count")]
    fn recount(&self) {}
}

fn main() {
    let _ = tools![Stock = Stock];
}

use agent_core::{tool, tools};

struct Stock;

#[tool(read_only)]
impl Stock {
    /// Count the crates.
    #[tool]
    fn count(&self) {}
}

fn main() {
    let _ = tools![Stock = Stock];
}

use agent_core::{tool, tools};

struct Stock;

#[tool(group = count)]
impl Stock {
    /// Count the crates.
    #[tool]
    fn count(&self) {}
}

fn main() {
    let _ = tools![Stock::{count} = Stock];
}

use agent_core::{tool, tools};

struct Stock;

#[tool]
impl Stock {
    /// Count the crates.
    #[tool(read_only)]
    fn count(&self) {}

    /// Take a crate.
    #[tool(after = Self::cuont)]
    fn take(&mut self) {}
}

fn main() {
    let _ = tools![Stock = Stock];
}

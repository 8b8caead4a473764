use agent_core::{tool, tools};

struct Stock;

#[tool]
impl Stock {
    /// Count the crates.
    #[tool]
    fn count(&self) {}

    #[tool]
    const MOST: u32 = 5;
}

fn main() {
    let _ = tools![Stock = Stock];
}

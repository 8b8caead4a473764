use agent_core::{tool, tools};

struct Stock;

#[tool]
impl Stock {
    /// Count the crates.
    #[tool]
    fn count(&self) {}
}

#[tool]
impl Stock {
    /// Take a crate.
    #[tool]
    fn take(&self) {}
}

fn main() {
    let _ = tools![Stock = Stock];
}

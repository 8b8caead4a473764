use agent_core::tool;

struct Stock;

impl Stock {
    /// Count the crates.
    #[tool]
    fn count(&self, #[arg(default)] _all: bool) {}
}

fn main() {
    Stock.count(true);
}

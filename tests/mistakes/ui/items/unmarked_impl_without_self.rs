use agent_core::tool;

struct Stock;

impl Stock {
    /// Name the unit.
    #[tool]
    fn unit() {}
}

fn main() {
    Stock::unit();
}

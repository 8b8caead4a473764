use agent_core::tool;

trait Stock {}

#[tool]
impl dyn Stock {
    /// Count the crates.
    #[tool]
    fn count(&self) {}
}

fn main() {}

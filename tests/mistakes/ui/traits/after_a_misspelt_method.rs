use agent_core::tool;

#[tool]
trait Stock {
    /// Count the crates.
    #[tool(after = Self::cuont)]
    fn count(&self);
}

fn main() {}

use agent_core::tool;

#[tool(group = admin)]
trait Stock {
    /// Count the crates.
    #[tool]
    fn count(&self);
}

fn main() {}

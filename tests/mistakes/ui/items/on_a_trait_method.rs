use agent_core::tool;

trait Count {
    /// Count the crates.
    #[tool]
    fn count(&self);
}

fn main() {}

use agent_core::tool;

#[tool]
trait Stock: Send + Sync {
    /// Count the crates.
    #[tool]
    fn count(&self) -> impl Future<Output = u32>;
}

fn main() {}

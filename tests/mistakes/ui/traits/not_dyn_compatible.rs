use agent_core::{tool, tools};

#[tool]
trait Stock: Clone + Send + Sync {
    /// Count the crates.
    #[tool(read_only)]
    fn count(&self) {}

    /// Empty the store.
    #[tool(after = Self::count)]
    fn clear(&mut self) {}

    fn refill(&self) {}
}

impl Stock for u8 {}

fn main() {
    let _ = tools![dyn Stock = 1_u8];
}

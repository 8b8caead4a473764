use agent_core::{Shared, tool, tools};
use std::sync::Arc;

struct Stock;

#[tool]
impl Stock {
    /// Count the crates.
    #[tool(read_only)]
    fn count(self: Arc<Self>) {}

    /// Take a crate.
    #[tool]
    fn take(&mut self) {}
}

fn main() {
    let _ = tools![Stock::{count} = Shared::new(Stock)];
}

//! Sound tools, for the cases whose mistake is in the catalog.

pub struct Stock;

#[agent_core::tool]
impl Stock {
    /// Count the crates.
    #[tool(read_only)]
    fn count(&self) {}

    /// Take a crate.
    #[tool]
    fn take(&mut self) {}

    pub fn purge(&mut self) {}
}

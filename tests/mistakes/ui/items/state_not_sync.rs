use agent_core::{tool, tools};

struct Stock(std::cell::Cell<u32>);

#[tool]
impl Stock {
    /// Count the crates.
    #[tool]
    fn count(&self) {}

    /// Take a crate.
    #[tool]
    async fn take(&mut self) {}
}

fn main() {
    let _ = tools![Stock = Stock(1.into())];
}

use agent_core::{tool, tools};

struct Stock;

#[tool]
impl Stock {
    /// Count the crates.
    #[tool]
    fn count<T>(&self, _kind: T) {}
}

fn main() {
    let _ = tools![Stock = Stock];
}

use agent_core::{tool, tools};

struct Stock;

#[tool]
impl Stock {
    /// Count the crates.
    #[tool]
    fn count(self: Box<Self>) {}
}

fn main() {
    let _ = tools![Stock = Stock];
}

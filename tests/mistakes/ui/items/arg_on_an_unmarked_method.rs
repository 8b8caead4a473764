use agent_core::{tool, tools};

struct Stock;

#[tool]
impl Stock {
    /// Count the crates.
    #[tool]
    fn count(&self) {}

    fn take(&self, #[arg(default = 1)] _crates: u32) {}
}

fn main() {
    let _ = tools![Stock = Stock];
}

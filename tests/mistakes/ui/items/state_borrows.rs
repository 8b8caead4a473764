use agent_core::{tool, tools};

struct Stock<'a>(&'a u32);

#[tool]
impl<'a> Stock<'a> {
    /// Count the crates.
    #[tool]
    fn count(&self) {}
}

fn main() {
    let _ = tools![Stock = Stock(&1)];
}

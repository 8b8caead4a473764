use agent_core::{tool, tools};

struct Stock(std::rc::Rc<u32>);

#[tool]
impl Stock {
    /// Count the crates.
    #[tool]
    fn count(&self) {}
}

fn main() {
    let _ = tools![Stock = Stock(1.into())];
}

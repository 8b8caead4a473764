use agent_core::tool;

struct Stock;

#[tool]
impl Stock {
    #[cfg_attr(false, doc = "Count the stock.")]
    #[tool]
    fn count(&self) {}
}

fn main() {}

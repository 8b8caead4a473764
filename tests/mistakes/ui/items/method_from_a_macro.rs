use agent_core::tool;

macro_rules! counter {
    ($name:ident) => {
        /// Count the stock.
        #[tool]
        fn $name(&self) {}
    };
}

struct Stock;

#[tool]
impl Stock {
    counter!(count);
}

fn main() {}

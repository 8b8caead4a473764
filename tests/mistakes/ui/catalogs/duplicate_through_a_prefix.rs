use agent_core::{tool, tools};

/// Count the crates in Europe.
#[tool]
fn eu_count() {}

#[path = "../stock.rs"]
mod stock;
use stock::Stock;

fn main() {
    let _ = tools![eu_count, Stock as eu = Stock];
}

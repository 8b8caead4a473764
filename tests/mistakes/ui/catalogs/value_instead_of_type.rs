use agent_core::tools;

#[path = "../stock.rs"]
mod stock;
use stock::Stock;

fn open() -> Stock {
    Stock
}

fn main() {
    let _ = tools![open()];
}

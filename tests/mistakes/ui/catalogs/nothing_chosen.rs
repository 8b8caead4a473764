use agent_core::tools;

#[path = "../stock.rs"]
mod stock;
use stock::Stock;

fn main() {
    let _ = tools![Stock::{} = Stock];
}

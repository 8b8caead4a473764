use agent_core::{tools, toolset};

#[path = "../stock.rs"]
mod stock;
use stock::Stock;

toolset!(Depot = [Stock = Stock]);

fn main() {
    let _ = tools![Depot];
}

use agent_core::{Shared, tools};

#[path = "../stock.rs"]
mod stock;
use stock::Stock;

struct Ledger;

fn main() {
    let _ = tools![Stock = Shared::new(Ledger)];
}

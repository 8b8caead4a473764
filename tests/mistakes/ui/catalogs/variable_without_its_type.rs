use agent_core::tools;

#[path = "../stock.rs"]
mod stock;
use stock::Stock;

fn main() {
    let _state = Stock;
    let _ = tools![_state];
}

use agent_core::tools;
use std::sync::Arc;

#[path = "../stock.rs"]
mod stock;
use stock::Stock;

fn main() {
    let _ = tools![Stock::{count, take} = Arc::new(Stock)];
}

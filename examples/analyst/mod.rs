//! The data, and a sandbox that has a copy of it.

use agent_core::{Catalog, tools};
use agent_tools::sandbox::Sandbox;

pub const QUESTION: &str = "What is the sum of the units column in sales.csv?";
const SALES: &str = include_str!("sales.csv");

pub fn system() -> String {
    let columns = SALES.lines().next().unwrap_or_default();
    format!(
        "The sandbox has sales.csv, with the columns {columns}. Never calculate yourself: run Python that \
         reads it with the csv module, and prints the answer."
    )
}

pub fn tools() -> std::io::Result<Catalog> {
    Ok(tools![Sandbox = Sandbox::new()?.with_file("sales.csv", SALES)])
}

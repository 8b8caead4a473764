use agent_core::{tool, tools};

/// Weigh the cargo.
#[tool(read_only)]
fn weigh() {}

/// Load the cargo.
#[tool(idempotent)]
fn load() {}

fn main() {
    let _ = tools![read_only; weigh, load];
}

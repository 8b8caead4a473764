use agent_core::{tool, tools};

/// Load the cargo.
#[tool]
fn load() {}

/// Weigh the cargo.
#[tool]
fn weigh() {}

fn main() {
    let _ = tools![load weigh];
}

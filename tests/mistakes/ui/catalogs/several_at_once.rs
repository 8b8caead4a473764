use agent_core::{tool, tools};

/// Weigh the cargo.
#[tool]
fn weigh() {}

/// Load the cargo.
#[tool(after = weigh)]
fn load() {}

/// Stow the cargo.
#[tool]
fn stow() {}

fn main() {
    let _ = tools![stow, stow, load];
}

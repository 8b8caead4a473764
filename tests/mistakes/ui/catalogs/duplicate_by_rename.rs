use agent_core::{tool, tools};

/// Load the cargo.
#[tool]
fn load() {}

/// Stow the cargo.
#[tool(name = "load")]
fn stow() {}

fn main() {
    let _ = tools![load, stow];
}

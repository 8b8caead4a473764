use agent_core::{tool, tools};

/// Load the cargo.
#[tool(after = load)]
fn load() {}

fn main() {
    let _ = tools![load];
}

use agent_core::{tool, tools};

/// Weigh the cargo.
#[tool]
fn weigh() {}

/// Load the cargo.
#[tool(after = weigh)]
fn load() {}

fn main() {
    let _ = tools![load];
}

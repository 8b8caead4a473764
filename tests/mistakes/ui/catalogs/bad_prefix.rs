use agent_core::{tool, tools};

/// Load the cargo.
#[tool]
fn load() {}

fn main() {
    let _ = tools![load as "eu.west"];
}

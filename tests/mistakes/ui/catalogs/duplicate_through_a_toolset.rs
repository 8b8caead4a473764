use agent_core::{tool, tools, toolset};

/// Load the cargo.
#[tool]
fn load() {}

toolset!(Cargo = [load]);
toolset!(Port = [Cargo]);

fn main() {
    let _ = tools![load, Port];
}

use agent_core::{tool, tools, toolset};

/// Load the cargo.
#[tool]
fn load() {}

toolset!(Cargo = load);

fn main() {
    let _ = tools![Cargo];
}

use agent_core::{tool, tools};

/// Read the tide gauge.
#[tool]
fn tide() {}

fn main() {
    let _ = tools![tide, harbour_tools::Navigation];
}

use agent_core::{ToolError, tool, tools};

fn check(_port: &str) -> Result<(), ToolError> {
    Ok(())
}

/// Look up a berth.
#[tool(validate = check)]
fn berth(_port: &str, _depth: f64) {}

fn main() {
    let _ = tools![berth];
}

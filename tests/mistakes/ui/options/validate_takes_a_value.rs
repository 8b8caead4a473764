use agent_core::{ToolError, tool, tools};

fn check(_depth: f64) -> Result<(), ToolError> {
    Ok(())
}

/// Look up a berth.
#[tool(validate = check)]
fn berth(_depth: f64) {}

fn main() {
    let _ = tools![berth];
}

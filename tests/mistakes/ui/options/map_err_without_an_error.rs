use agent_core::tool;

fn public(error: std::io::Error) -> agent_core::ToolError {
    agent_core::ToolError::internal(error)
}

/// Look up a berth.
#[tool(map_err = public)]
fn berth() -> u8 {
    7
}

fn main() {}

use agent_core::tool;

fn public(_: std::fmt::Error) -> agent_core::ToolError {
    agent_core::ToolError::failed("No.")
}

/// Parse a number.
#[tool(map_err = public)]
fn parse(text: &str) -> Result<u8, std::num::ParseIntError> {
    text.parse()
}

fn main() {}

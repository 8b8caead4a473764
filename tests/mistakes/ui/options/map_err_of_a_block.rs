use agent_core::tool;

fn public(_: std::fmt::Error) -> agent_core::ToolError {
    agent_core::ToolError::failed("No.")
}

struct Parser;

#[tool(map_err = public)]
impl Parser {
    /// Parse a number.
    #[tool]
    fn parse(&self, text: &str) -> Result<u8, std::num::ParseIntError> {
        text.parse()
    }
}

fn main() {}

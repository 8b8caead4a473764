use agent_core::tool;

fn code(_: std::num::ParseIntError) -> u8 {
    1
}

/// Parse a number.
#[tool(map_err = code)]
fn parse(text: &str) -> Result<u8, std::num::ParseIntError> {
    text.parse()
}

fn main() {}

use agent_core::{tool, tools};

/// Scan a letter.
#[tool(trusted_output)]
fn scan() -> Result<agent_core::message::Media, String> {
    Err("No paper.".into())
}

fn main() {
    let _ = tools![scan];
}

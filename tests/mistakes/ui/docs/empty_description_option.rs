use agent_core::{tool, tools};

#[tool(description = " ")]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

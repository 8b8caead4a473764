use agent_core::{tool, tools};

#[tool(description = 5)]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

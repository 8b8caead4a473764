use agent_core::{tool, tools};

#[tool]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

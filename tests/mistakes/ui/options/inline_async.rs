use agent_core::{tool, tools};

/// Look up a berth.
#[tool(inline)]
async fn berth() {}

fn main() {
    let _ = tools![berth];
}

use agent_core::{ToolContext, tool, tools};

/// Look up a berth.
#[tool]
fn berth(_ctx: ToolContext) {}

fn main() {
    let _ = tools![berth];
}

use agent_core::{ToolError, tool, tools};

struct Berth;

/// Look up a berth.
#[tool]
async fn berth() -> Result<Vec<Berth>, ToolError> {
    Ok(vec![Berth])
}

fn main() {
    let _ = tools![berth];
}

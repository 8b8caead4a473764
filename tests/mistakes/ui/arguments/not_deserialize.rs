use agent_core::{tool, tools};

#[derive(schemars::JsonSchema)]
struct Port;

/// Look up a berth.
#[tool]
fn berth(_port: Port) {}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Port;

/// Look up a berth.
#[tool]
fn berth(#[arg(default)] _port: Port) {}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

#[derive(serde::Deserialize, schemars::JsonSchema)]
enum Unit {
    Metres,
}

/// Look up a berth.
#[tool]
fn berth(#[arg(default = "Metres")] _unit: Unit) {}

fn main() {
    let _ = tools![berth];
}

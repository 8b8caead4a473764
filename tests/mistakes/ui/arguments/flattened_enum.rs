use agent_core::tool;

#[derive(serde::Deserialize, schemars::JsonSchema)]
enum Side {
    North,
}

/// Look up a berth.
#[tool]
fn berth(#[arg(flatten)] _side: Side) {}

fn main() {}

use agent_core::tool;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Query {}

/// Look up a berth.
#[tool]
fn berth(#[arg(flatten, default)] _query: Query) {}

fn main() {}

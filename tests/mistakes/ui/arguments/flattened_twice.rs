use agent_core::tool;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Query {}

/// Look up a berth.
#[tool]
fn berth(#[arg(flatten)] _from: Query, #[arg(flatten)] _to: Query) {}

fn main() {}

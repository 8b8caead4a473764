use agent_core::tool;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Query {
    nights: u8,
}

/// Look up a berth.
#[tool(confirmation = |nights| *nights > 7)]
fn berth(#[arg(flatten)] Query { nights }: Query) -> u8 {
    nights
}

fn main() {}

use agent_core::tool;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Query {
    nights: u8,
}

struct Parameters<T>(T);

/// Look up a berth.
#[tool]
fn berth(Parameters(query): Parameters<Query>) -> u8 {
    query.nights
}

fn main() {}

use agent_core::tool;

#[derive(serde::Deserialize)]
struct Ship(String);

/// Look up a berth.
#[tool]
fn berth(#[arg(schema = "String")] ship: Ship) -> String {
    ship.0
}

fn main() {}

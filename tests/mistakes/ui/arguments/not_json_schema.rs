use agent_core::{tool, tools};

#[derive(serde::Deserialize)]
struct Port;

/// Look up a berth.
#[tool]
fn berth(_port: Port) {}

fn main() {
    let _ = tools![berth];
}

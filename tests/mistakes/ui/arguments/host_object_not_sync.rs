use agent_core::tool;

trait Clock {}

/// Look up a berth.
#[tool]
fn berth(#[context] _clock: &dyn Clock) {}

fn main() {}

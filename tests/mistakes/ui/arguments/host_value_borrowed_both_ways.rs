use agent_core::tool;

struct Tx;

/// Look up a berth.
#[tool]
fn berth(#[context] _a: &mut Tx, #[context] _b: &Tx) {}

fn main() {}

use agent_core::tool;

struct Tx(std::cell::Cell<u8>);

/// Look up a berth.
#[tool]
fn berth(#[context] _tx: &mut Tx) {}

fn main() {}

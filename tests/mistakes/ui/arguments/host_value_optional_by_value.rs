use agent_core::tool;

struct User;

/// Look up a berth.
#[tool]
fn berth(#[context] _user: Option<User>) {}

fn main() {}

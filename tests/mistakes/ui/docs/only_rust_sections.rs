use agent_core::{tool, tools};

/// # Panics
///
/// Never.
#[tool]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

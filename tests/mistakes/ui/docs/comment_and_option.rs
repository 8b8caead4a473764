use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
fn berth(
    /// In feet.
    #[arg(description = "In metres.")]
    _depth: f64,
) {}

fn main() {
    let _ = tools![berth];
}

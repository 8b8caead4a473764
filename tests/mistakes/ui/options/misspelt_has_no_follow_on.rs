use agent_core::{tool, tools};

#[tool(readonly, retries = 2, descripton = "Look up a berth.")]
fn berth() {}

fn main() {
    let _ = tools![read_only; berth];
}

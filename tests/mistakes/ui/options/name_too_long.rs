use agent_core::{tool, tools};

/// Look up a berth.
#[tool(name = "look_up_the_berth_look_up_the_berth_look_up_the_berth_look_up_the_berth_")]
fn berth() {}

fn main() {
    let _ = tools![berth];
}

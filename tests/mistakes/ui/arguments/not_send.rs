use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
async fn berth(_port: std::rc::Rc<String>) {}

fn main() {
    let _ = tools![berth];
}

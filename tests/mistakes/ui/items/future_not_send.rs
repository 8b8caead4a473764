use agent_core::{tool, tools};

/// Look up a berth.
#[tool]
async fn berth() -> u32 {
    let count = std::rc::Rc::new(1);
    std::future::ready(()).await;
    *count
}

fn main() {
    let _ = tools![berth];
}

use agent_core::{tool, tools};

struct Port;

#[tool(inlien, timeout = "soon", retries = 2)]
fn berth(
    #[arg(default = 0, range(min = 1))] _limit: u32,
    #[arg(pattern = "(")] _code: &str,
    _port: Port,
) {}

fn main() {
    let _ = tools![berth];
}

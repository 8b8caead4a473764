use agent_core::tool;

#[tool]
struct Stock;

fn main() {
    let _ = Stock;
}

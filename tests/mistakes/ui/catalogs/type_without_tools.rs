use agent_core::tools;

struct Stock;

fn main() {
    let _ = tools![Stock = Stock];
}

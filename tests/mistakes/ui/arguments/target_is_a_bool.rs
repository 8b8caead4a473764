use agent_core::{tool, tools};

/// Send a mail.
#[tool]
fn send(#[arg(target)] to_all: bool) {
    let _ = to_all;
}

fn main() {
    let _ = tools![send];
}

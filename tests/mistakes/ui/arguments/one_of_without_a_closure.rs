use agent_core::{tool, tools};

/// File a ticket.
#[tool]
fn file(#[arg(one_of = ["web", "ios"])] project: &str) {
    let _ = project;
}

fn main() {
    let _ = tools![file];
}

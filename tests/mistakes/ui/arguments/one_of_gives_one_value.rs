use agent_core::{tool, tools};

struct User {
    project: String,
}

/// File a ticket.
#[tool]
fn file(#[arg(one_of = |user: &User| user.project.clone())] project: &str) {
    let _ = project;
}

fn main() {
    let _ = tools![file];
}

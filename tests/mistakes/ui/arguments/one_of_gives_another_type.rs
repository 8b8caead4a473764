use agent_core::{tool, tools};

struct User {
    projects: Vec<u32>,
}

/// File a ticket.
#[tool]
fn file(#[arg(one_of = |user: &User| user.projects.clone())] project: &str) {
    let _ = project;
}

fn main() {
    let _ = tools![file];
}

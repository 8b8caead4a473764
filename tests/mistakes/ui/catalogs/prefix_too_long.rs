use agent_core::{tool, tools};

/// Load the cargo.
#[tool]
fn load() {}

fn main() {
    let _ = tools![load as the_northern_container_terminal_of_the_free_port_of_hamburg_eu];
}

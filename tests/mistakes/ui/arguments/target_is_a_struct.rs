use agent_core::{tool, tools};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Recipient {
    address: String,
}

/// Send a mail.
#[tool]
fn send(#[arg(target)] to: Recipient) {
    let _ = to.address;
}

fn main() {
    let _ = tools![send];
}

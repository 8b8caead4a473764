use agent_core::{tool, tools};

#[tool(nonsense)]
fn double(
    /// Any number.
    #[arg(nonsense)]
    n: u32,
) -> u32 {
    2 * n
}

fn main() {
    let _: u32 = double(2);
    let _ = tools![double];
}

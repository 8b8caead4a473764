use agent_core::{tool, tools};

#[tool]
trait Stock: Send + Sync {
    /// Count the crates.
    #[tool]
    async fn count(&self) -> u32 {
        1
    }
}

impl Stock for u8 {}

fn main() {
    let _ = tools![impl Stock = 1_u8];
}

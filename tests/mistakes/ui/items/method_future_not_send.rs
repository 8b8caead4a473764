use agent_core::{tool, tools};

struct Stock(std::sync::Mutex<u32>);

#[tool]
impl Stock {
    /// Count the crates.
    #[tool]
    async fn count(&self) -> u32 {
        let count = self.0.lock().unwrap();
        std::future::ready(()).await;
        *count
    }
}

fn main() {
    let _ = tools![Stock = Stock(1.into())];
}

use agent_core::tool;

#[tool]
trait Till: Send + Sync {
    /// Open the drawer.
    #[tool]
    fn open(&self);
}

struct Shop;

#[tool]
impl Till for Shop {
    /// Open the drawer.
    #[tool(confirmation)]
    fn open(&self) {}
}

fn main() {}

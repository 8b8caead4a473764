use agent_core::tool;

#[tool]
mod port {
    pub fn berth() {}
}

fn main() {
    port::berth();
}

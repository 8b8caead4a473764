use agent_core::tool;

#[tool]
trait Count {
    fn count(&self) {}
}

impl Count for () {}

fn main() {
    ().count();
}

use agent_core::tools;

fn load() {}

fn main() {
    let _ = tools![load];
}

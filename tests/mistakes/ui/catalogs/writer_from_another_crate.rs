use agent_core::tools;

fn main() {
    let _ = tools![read_only; harbour_tools::Berths = harbour_tools::Berths::default()];
}

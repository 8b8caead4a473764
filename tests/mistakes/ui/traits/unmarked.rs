use agent_core::tools;

trait Stock {}

impl Stock for u8 {}

fn main() {
    let _ = tools![impl Stock = 1_u8];
}

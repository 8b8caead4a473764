use agent_core::tools;

use harbour_tools::Pilotage as Renamed;

fn main() {
    let _ = tools![dyn Renamed = 1_u8, impl harbour_tools::Pilotage = 2_u8];
}

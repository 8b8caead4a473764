//! A pilot who only looks, and a harbour master who also assigns berths.

use harbour_tools::{Berths, Navigation};
use runtime::{Catalog, Shared, tool, tools};

/// Give the radio channel of the pilots.
#[tool(read_only, register, crate = runtime)]
fn channel() -> u8 {
    14
}

/// The pilot's tools.
pub fn pilot(berths: &Shared<Berths>) -> Catalog {
    tools![read_only; Navigation, channel, Berths::{occupant} = berths.clone()]
}

/// The harbour master's tools.
pub fn master(berths: &Shared<Berths>) -> Catalog {
    tools![harbour_tools::tide, Berths = berths.clone()]
}

//! The tools of a harbour, for agents in other crates.

mod hygiene;

use std::collections::BTreeMap;

use agent_core::{ToolContext, ToolError, tool, toolset};

pub use self::hygiene::shadowed;

/// Read the height of the tide in metres.
#[tool(read_only, timeout = "5s", retries = 1, rate = "100/s")]
#[must_use]
pub fn tide(
    /// The hour of the day.
    #[arg(default = 12, range(max = 23), example = 6)]
    hour: u8,
) -> f64 {
    f64::from(hour.abs_diff(12)) / 4.0 + 1.0
}

/// Work out the water under a keel, at the height that [`tide`] gave.
///
/// # Errors
///
/// If the ship would be aground.
#[tool(read_only, after = tide)]
pub async fn clearance(ctx: &ToolContext, tide: f64, draught: f64) -> Result<f64, ToolError> {
    std::future::ready(()).await;
    ctx.progress("sounding");
    Some(8.0 + tide - draught).filter(|water| *water > 0.0).ok_or_else(|| ToolError::conflict("Aground."))
}

toolset!(
    /// What a pilot needs.
    pub Navigation = [tide, clearance]
);

/// Who is calling, as the host knows it.
#[derive(Debug)]
pub struct Clerk(pub String);

/// Which ship lies at which berth.
#[derive(Debug, Default)]
pub struct Berths(BTreeMap<u8, String>);

#[tool]
impl Berths {
    /// Say which ship lies at a berth.
    #[tool(read_only)]
    #[must_use]
    pub fn occupant(&self, berth: u8) -> Option<&str> {
        self.0.get(&berth).map(String::as_str)
    }

    /// Give a berth to a ship.
    #[tool(idempotent, validate = Self::is_free, confirmation = |berth| *berth == 0)]
    pub fn assign(&mut self, #[context] clerk: &Clerk, berth: u8, #[arg(length(min = 1))] ship: &str) {
        drop(self.0.insert(berth, format!("{ship}, by {}", clerk.0)));
    }

    #[expect(clippy::trivially_copy_pass_by_ref, reason = "a check takes each parameter by reference")]
    fn is_free(&self, _: &Clerk, berth: &u8, _: &str) -> Result<(), ToolError> {
        self.occupant(*berth).map_or(Ok(()), |_| Err(ToolError::conflict("The berth is taken.")))
    }
}

/// Tools that only this crate can name.
#[must_use]
pub fn catalog() -> agent_core::Catalog {
    /// Give the radio channel.
    #[tool(inline)]
    const fn channel() -> u8 {
        12
    }

    toolset!(Radio = [channel]);
    agent_core::tools![Radio as vhf, Navigation, Berths = Berths::default()]
}

//! A page that lists a catalog's tools, calls them through forms and chats.
//!
//! ```sh
//! cargo run --features server --example page -- serve --model local
//! ```

use agent_core::{Shared, ToolError, tool, tools};

#[derive(Default)]
struct Harbour {
    bookings: Vec<(String, u8)>,
}

#[tool]
impl Harbour {
    /// List the ships that have a berth.
    #[tool(read_only)]
    fn list_bookings(&self) -> Vec<String> {
        self.bookings.iter().map(|(ship, nights)| format!("{ship}, {nights} nights")).collect()
    }

    /// Book a berth for a ship.
    #[tool(confirmation, preview = Self::quote)]
    fn book_berth(
        &mut self,
        /// The ship's name.
        #[arg(length(min = 1))]
        ship: String,
        #[arg(default = 1, range(min = 1, max = 14))] nights: u8,
    ) -> String {
        self.bookings.push((ship, nights));
        format!("Booked berth {}.", self.bookings.len())
    }

    fn quote(&self, ship: &str, nights: &u8) -> String {
        format!("{ship}, {nights} nights, {} EUR", u32::from(*nights) * 40)
    }

    /// Cancel a ship's booking.
    #[tool(destructive, confirmation)]
    fn cancel_booking(&mut self, ship: &str) -> Result<&'static str, ToolError> {
        let found = self.bookings.iter().position(|(booked, _)| booked == ship);
        self.bookings.remove(found.ok_or_else(|| ToolError::not_found("That ship has no booking."))?);
        Ok("Cancelled.")
    }
}

#[tokio::main]
async fn main() -> std::process::ExitCode {
    agent_tools::cli::run(tools![Harbour = Shared::new(Harbour::default())]).await
}

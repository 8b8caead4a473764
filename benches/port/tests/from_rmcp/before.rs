//! Three tools, written for rmcp.

use rmcp::handler::server::wrapper::Parameters;
use rmcp::{ServerHandler, tool, tool_handler, tool_router};

use crate::requests::{Area, Search, Shipment, Speed};

pub struct Harbour;

#[tool_router]
impl Harbour {
    #[tool(description = "Work out the area of a deck.", annotations(read_only_hint = true))]
    fn area(&self, Parameters(Area { width, depth }): Parameters<Area>) -> String {
        format!("{} square metres", u64::from(width) * u64::from(depth))
    }

    /// Search the register of ships.
    #[tool(name = "search_ships", title = "Ship search")]
    async fn search(&self, Parameters(search): Parameters<Search>) -> String {
        let Search { search_text, home_port, page_size, include_retired } = search;
        format!("{page_size} of {search_text} from {home_port:?}, retired: {include_retired}")
    }

    /// Quote the price of a shipment.
    #[tool]
    async fn quote(&self, Parameters(shipment): Parameters<Shipment>) -> Result<String, String> {
        let kilos: u64 = shipment.parcels.iter().map(|parcel| u64::from(parcel.kilos)).sum();
        let rate = match shipment.speed {
            Speed::Standard => 2,
            Speed::Express { within_hours: 12.. } => 5,
            Speed::Express { .. } => return Err("Nothing arrives in under 12 hours.".into()),
        };
        Ok(format!("{} euros to {} in {:?}", kilos * rate, shipment.to.city, shipment.to.country))
    }
}

#[tool_handler]
impl ServerHandler for Harbour {}

//! The tools of `before.rs`, with other attributes and signatures, and the same bodies.

use agent_core::tool;

use crate::requests::{Area, Search, Shipment, Speed};

pub struct Harbour;

#[tool]
impl Harbour {
    #[tool(description = "Work out the area of a deck.", read_only)]
    fn area(&self, #[arg(flatten)] Area { width, depth }: Area) -> String {
        format!("{} square metres", u64::from(width) * u64::from(depth))
    }

    /// Search the register of ships.
    #[tool(name = "search_ships", title = "Ship search")]
    async fn search(&self, #[arg(flatten)] search: Search) -> String {
        let Search { search_text, home_port, page_size, include_retired } = search;
        format!("{page_size} of {search_text} from {home_port:?}, retired: {include_retired}")
    }

    /// Quote the price of a shipment.
    #[tool]
    async fn quote(&self, #[arg(flatten)] shipment: Shipment) -> Result<String, String> {
        let kilos: u64 = shipment.parcels.iter().map(|parcel| u64::from(parcel.kilos)).sum();
        let rate = match shipment.speed {
            Speed::Standard => 2,
            Speed::Express { within_hours: 12.. } => 5,
            Speed::Express { .. } => return Err("Nothing arrives in under 12 hours.".into()),
        };
        Ok(format!("{} euros to {} in {:?}", kilos * rate, shipment.to.city, shipment.to.country))
    }
}

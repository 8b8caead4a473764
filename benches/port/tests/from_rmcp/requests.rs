//! The parameter types, which a port leaves as they are.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub struct Area {
    /// In metres.
    #[schemars(range(max = 1000))]
    pub width: u32,
    /// In metres.
    pub depth: u32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Search {
    #[serde(alias = "q")]
    pub search_text: String,
    pub home_port: Option<String>,
    #[serde(default = "ten")]
    pub page_size: u8,
    #[serde(default)]
    pub include_retired: bool,
}

fn ten() -> u8 {
    10
}

#[derive(Deserialize, JsonSchema)]
pub struct Shipment {
    pub to: Address,
    pub parcels: Vec<Parcel>,
    pub speed: Speed,
}

#[derive(Deserialize, JsonSchema)]
pub struct Address {
    pub city: String,
    pub country: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Parcel {
    pub kilos: u16,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Speed {
    Standard,
    Express { within_hours: u8 },
}

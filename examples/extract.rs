//! An answer that is a Rust value, validated like a tool's arguments.

use agent_core::Agent;
use agent_examples::{model, print_calls, prompt};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Deserialize, JsonSchema)]
struct Booking {
    /// The guest's full name.
    guest: String,
    /// The city of the hotel.
    city: String,
    /// The number of nights.
    #[schemars(range(min = 1, max = 30))]
    nights: u8,
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let agent = Agent::builder(model()).system("Extract the booking from the message.").build()?;
    let message = prompt("Please book 3 nights in Lisbon for Ada Lovelace.");
    let Booking { guest, city, nights } = agent.run(message).output().on_event(print_calls).await?.output;
    println!("\nguest: {guest:?}\ncity: {city:?}\nnights: {nights}");
    Ok(())
}

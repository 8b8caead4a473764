//! What the tests of the chat backend share: an agent that does as it is told, and a plain client.

mod agent;
mod client;

pub use self::agent::{catalog, configure};
pub use self::client::{Client, Events, Served, of_type, text_of, user, verdict};

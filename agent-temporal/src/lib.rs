//! Runs agents as Temporal workflows, on any number of machines.
//!
//! A [`Worker`] has the agent, unchanged. [`Runs`] starts runs, looks at them and decides about their
//! calls, and needs neither the tools nor a model's key.

mod activities;
mod large_payloads;
mod runs;
#[cfg(test)]
mod stored_runs;
mod worker;
mod workflow;

use std::fmt;

pub use temporalio_client;
use temporalio_client::{Client, ClientOptions, Connection, ConnectionOptions};

pub use self::runs::{Runs, Start};
pub use self::worker::Worker;

/// Connects to the `default` namespace at an address such as `http://127.0.0.1:7233`. For TLS, a key or
/// another namespace, make the [`Client`] yourself.
///
/// # Errors
///
/// [`Error::Temporal`] if `address` is not a URL, or the server cannot be reached.
pub async fn connect(address: &str) -> Result<Client, Error> {
    let unreachable =
        |cause: &dyn fmt::Display| Error::Temporal(format!("cannot connect to Temporal: {cause}"));
    let target = url::Url::parse(address).map_err(|error| unreachable(&error))?;
    let connection = Connection::connect(ConnectionOptions::new(target).build())
        .await
        .map_err(|error| unreachable(&error))?;
    Client::new(connection, ClientOptions::new("default").build()).map_err(|error| unreachable(&error))
}

/// Why something could not be done. It displays, and debugs, as one line.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is no such run, or not for this owner.
    #[error("there is no run {0:?}")]
    NotFound(String),
    /// What was asked does not fit the run, such as a decision about a call that is not waiting.
    #[error("{0}")]
    Refused(String),
    /// Temporal could not be reached, or failed.
    #[error("{0}")]
    Temporal(String),
}

impl Error {
    fn temporal(cause: impl fmt::Display) -> Self {
        Self::Temporal(format!("Temporal failed: {cause}"))
    }
}

agent_text::debug_as_display!(Error);

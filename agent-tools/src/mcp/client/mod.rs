//! The tools of an MCP server as a catalog.

mod call;
mod config;
mod connection;
mod error;
mod http;
mod links;
mod listing;
mod output;
mod pipes;
mod process;
mod questions;
mod remote;
mod replies;
mod secrets;
mod selection;
mod tap;
mod upstream;

use std::fmt;
use std::sync::{Arc, Mutex};

use agent_core::Catalog;
use agent_core::catalog::CatalogError;
use tokio::sync::watch;

pub use self::config::Config;
pub use self::error::Error;
use self::listing::Listing;
pub use self::remote::Remote;
use self::upstream::{Upstream, deadline};
use super::lock;

/// A connection to a server, for following changes of its tools and for closing it early.
///
/// The connection, and the server's process if it has one, last as long as this or any catalog that
/// has one of its tools.
///
/// ```no_run
/// use agent_tools::mcp::Remote;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let client = Remote::url("https://desk.example.com/mcp").connect().await?;
/// println!("It has {} tools.", client.catalog().await?.len());
/// while let Ok(catalog) = client.changed().await {
///     println!("Now it has {}.", catalog.len());
/// }
/// client.close().await;
/// # Ok(()) }
/// ```
pub struct Client {
    upstream: Arc<Upstream>,
    listing: Mutex<Listing>,
    /// Has seen the changes that the listing has. Held while listing again.
    listed: tokio::sync::Mutex<watch::Receiver<()>>,
}

impl Client {
    async fn connect(remote: Remote) -> Result<Self, Error> {
        let deadline = deadline(&remote);
        let upstream = Arc::new(Upstream::start(remote, deadline).await?);
        let connection = upstream.current();
        let listed = upstream.list_changed.subscribe();
        match listing::list(&upstream, &connection, deadline).await {
            // Only here: a tool that a server withdraws later is no mistake in the file.
            Ok(Listing { mistake: Some(mistake), .. }) => Err(connection.give_up(mistake).await),
            Ok(listing) => Ok(Self { upstream, listing: listing.into(), listed: listed.into() }),
            Err(reason) => Err(connection.give_up(reason).await),
        }
    }

    /// The server's tools. They are listed again if it has announced a change.
    ///
    /// # Errors
    ///
    /// [`Error::Server`] if the tools have to be listed again, and the server cannot be reached or does not
    /// list them in time.
    pub async fn catalog(&self) -> Result<Catalog, Error> {
        let mut listed = self.listed.lock().await;
        if listed.has_changed().unwrap_or(false) {
            let connection = self.upstream.connection().await?;
            let covered = self.upstream.list_changed.subscribe();
            let listing = listing::list(&self.upstream, &connection, deadline(&self.upstream.remote)).await;
            *lock(&self.listing) = listing.map_err(|reason| connection.error(reason))?;
            *listed = covered;
        }
        Ok(lock(&self.listing).catalog.clone())
    }

    /// Waits until the server has announced a change that [`catalog`](Self::catalog) has not yet given, and
    /// gives the new tools.
    ///
    /// # Errors
    ///
    /// [`Error::Server`] if the connection closes first, or the new tools cannot be listed.
    pub async fn changed(&self) -> Result<Catalog, Error> {
        let mut listed = self.listed.lock().await.clone();
        let connection = self.upstream.current();
        tokio::select! {
            biased;
            () = connection.signals.closed.cancelled() => Err(connection.error("the connection is closed")),
            _ = listed.changed() => self.catalog().await,
        }
    }

    /// Why tools of the last listing were left out, such as for a schema that cannot be enforced.
    pub fn skipped(&self) -> Vec<CatalogError> {
        lock(&self.listing).skipped.clone()
    }

    /// What the server wants a model to know, for a system prompt. It is the server's text, unchecked.
    pub fn instructions(&self) -> Option<String> {
        self.upstream.current().peer.peer_info()?.instructions.clone()
    }

    /// The revision of the protocol that is in use, such as `2026-07-28`.
    pub fn revision(&self) -> String {
        self.upstream
            .current()
            .peer
            .peer_info()
            .map(|info| info.protocol_version.to_string())
            .unwrap_or_default()
    }

    /// Closes the connection now, and waits until the server's process is gone. Later calls of its
    /// tools fail.
    pub async fn close(self) {
        self.upstream.close().await;
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("server", &self.upstream.remote.name).finish_non_exhaustive()
    }
}

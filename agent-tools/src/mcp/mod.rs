//! The Model Context Protocol, both ways: a [`Server`] for any catalog, and the tools of any
//! [`Remote`] server as a catalog.
//!
//! ```no_run
//! use agent_tools::mcp::{Remote, Server, matching};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let docs = Remote::command("uvx").arg("awslabs.aws-documentation-mcp-server").catalog().await?;
//! Server::new(docs.filter(matching(["search_*"]))?).stdio().await?;
//! # Ok(()) }
//! ```

mod client;
mod request;
mod server;
mod wire;

use agent_core::tool::ToolSpec;
use rmcp::model::{ClientCapabilities, ElicitationCapability, Implementation};
/// The OAuth client of rmcp, the official SDK, for [`Remote::oauth`].
pub use rmcp::transport::auth as oauth;
use wildmatch::WildMatch;

pub use self::client::{Client, Config, Error, Remote};
pub use self::server::{Mounted, Server};
use crate::support::lock;

/// Picks tools by name, for [`Catalog::filter`](agent_core::Catalog::filter) and
/// [`with_confirmation`](agent_core::Catalog::with_confirmation). In a pattern, `*` stands for any
/// characters and `?` for one.
pub fn matching(patterns: impl IntoIterator<Item: AsRef<str>>) -> impl Fn(&ToolSpec) -> bool {
    let patterns: Vec<_> = patterns.into_iter().map(|pattern| WildMatch::new(pattern.as_ref())).collect();
    move |spec| patterns.iter().any(|pattern| pattern.matches(spec.name()))
}

/// How this program introduces itself to a peer.
fn this_program() -> Implementation {
    let path = std::env::current_exe().unwrap_or_default();
    let name = path.file_stem().and_then(|name| name.to_str()).unwrap_or(env!("CARGO_PKG_NAME"));
    Implementation::new(name, env!("CARGO_PKG_VERSION"))
}

/// The capabilities of a client that can put a form to its user.
fn with_forms() -> ClientCapabilities {
    let mut capabilities = ClientCapabilities::default();
    capabilities.elicitation.get_or_insert_with(ElicitationCapability::default).form =
        Some(Default::default());
    capabilities
}

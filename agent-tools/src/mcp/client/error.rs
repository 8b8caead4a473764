//! Why a server's tools could not be had.

use std::path::PathBuf;

use agent_core::catalog::CatalogError;

/// A failure to read a configuration, or to reach a server. A failed call is a `ToolError` instead.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The `mcpServers` file cannot be used.
    #[error("{}: {reason}", path.display())]
    #[non_exhaustive]
    Config {
        /// The file.
        path: PathBuf,
        /// What is wrong, and where.
        reason: String,
    },
    /// The server did not start, did not list its tools, or has gone.
    #[error("MCP server `{server}`: {reason}")]
    #[non_exhaustive]
    Server {
        /// Its name in the file, its program, or its URL's origin.
        server: String,
        /// What happened. For a child process, also the end of its stderr.
        reason: String,
    },
    /// The tools of several servers cannot be one catalog.
    #[error(transparent)]
    Catalog(#[from] CatalogError),
}

agent_text::debug_as_display!(Error);

/// `error` and those of its sources that add something.
pub(super) fn chain(error: &(dyn std::error::Error + 'static)) -> String {
    let sources = std::iter::successors(error.source(), |error| error.source()).map(ToString::to_string);
    sources
        .fold(error.to_string(), |all, next| if all.contains(&next) { all } else { format!("{all}: {next}") })
}

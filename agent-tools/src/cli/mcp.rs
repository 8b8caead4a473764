//! `mcp`.

use std::env::VarError;
use std::io;

use agent_core::tool::Cancel;
use clap::Args;

use super::Cli;
use super::listening::{bind, stop_on_termination};
use super::output::{fail, note};
use super::process::{explain, interruptible};
use crate::mcp::Server;

/// Not a flag, which any user of the machine could read in the list of processes.
const TOKEN: &str = "MCP_BEARER_TOKEN";

#[derive(Args)]
pub(super) struct McpOptions {
    /// Serve streamable HTTP at /mcp, on HOST:PORT or on a port of loopback. If MCP_BEARER_TOKEN is
    /// set, every request has to bring that token.
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "8000")]
    http: Option<String>,
    /// Answer to this name in the Host header too.
    #[arg(long, value_name = "HOST", requires = "http")]
    allow_host: Vec<String>,
    /// Take requests from pages of this origin too, such as https://app.example.com.
    #[arg(long, value_name = "ORIGIN", requires = "http")]
    allow_origin: Vec<String>,
    /// Serve an address other than loopback with no token, since a proxy or the like signs callers in.
    #[arg(long, requires = "http")]
    external_auth: bool,
    /// Approve every call that needs approval, without asking the client.
    #[arg(long)]
    yes: bool,
}

impl Cli {
    pub(super) async fn serve_mcp(&self, options: McpOptions) -> u8 {
        let stop = Cancel::new();
        let mut server =
            Server::new(self.catalog.clone()).with_values(&self.values).on_error(explain).stop_on(&stop);
        server = options.allow_host.into_iter().fold(server, Server::allow_host);
        server = options.allow_origin.into_iter().fold(server, Server::allow_origin);
        if options.yes {
            server = server.approve_all();
        }
        stop_on_termination(&stop);
        let served = match &options.http {
            Some(address) => interruptible(&stop, http(server, address, options.external_auth)).await,
            None => interruptible(&stop, server.stdio()).await,
        };
        served.map_or_else(fail, |()| 0)
    }
}

async fn http(mut server: Server, address: &str, has_external_auth: bool) -> io::Result<()> {
    let listener = bind(address).await?;
    let address = listener.local_addr()?;
    match std::env::var(TOKEN) {
        Ok(token) if !token.trim().is_empty() => server = server.bearer_token(token),
        Err(VarError::NotPresent) if address.ip().to_canonical().is_loopback() => {}
        Err(VarError::NotPresent) if has_external_auth => server = server.external_auth(),
        Err(VarError::NotPresent) => {
            return Err(io::Error::other(format!(
                "whoever can reach {address} could call the tools: set {TOKEN}, or pass --external-auth if \
                 something else signs callers in"
            )));
        }
        _ => return Err(io::Error::other(format!("{TOKEN} is set, but holds no token"))),
    }
    note(format_args!("serving MCP at http://{address}/mcp"));
    server.http(listener).await
}

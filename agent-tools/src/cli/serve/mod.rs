//! `serve`.

mod calls;
mod gate;
mod no_model;
mod page;

use std::env::VarError;
use std::error::Error;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use agent_core::Agent;
use agent_core::store::{MemoryStore, Runs};
use agent_core::tool::Cancel;
use axum::{Extension, middleware};
use clap::Args;
use tokio::time::timeout;

use self::gate::Gate;
use self::no_model::NoModel;
use super::Cli;
use super::listening::{bind, stop_on_termination};
use super::output::{fail, note};
use super::process::{expect_abandoned_calls, interruptible};
use super::store::open_store;
use crate::serve::Chat;
use crate::support::http_server::listener;

/// Not a flag, which any user of the machine could read in the list of processes.
const TOKEN: &str = "CHAT_BEARER_TOKEN";
/// All of them are one user's.
const MOST_TURNS: usize = 2000;
/// For the turns that are under way when the server is told to end.
const GRACE: Duration = Duration::from_secs(30);
const LAST_WRITES: Duration = Duration::from_secs(2);

#[derive(Args)]
pub(super) struct ServeOptions {
    /// HOST:PORT, or a port of loopback. Any other host than loopback needs CHAT_BEARER_TOKEN to be set, and
    /// every request then has to bring that token.
    #[arg(long, default_value = "127.0.0.1:3000")]
    addr: String,
    /// A model string, such as `openai/gpt-6-luna`, `ollama/granite4` or `local`. Without one, the page only
    /// calls tools.
    #[arg(long, env = "AGENT_MODEL")]
    model: Option<String>,
    /// The system prompt.
    #[arg(long)]
    system: Option<String>,
    /// Keep the conversations in this SQLite file, or at this postgres:// URL. Without it they last as long as
    /// the program.
    #[arg(long, value_name = "FILE|URL")]
    store: Option<std::path::PathBuf>,
    /// Whose the conversations and calls are.
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    /// Answer to this name in the Host header too.
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// Take requests from pages of this origin too, such as http://localhost:5173.
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
}

impl Cli {
    pub(super) async fn serve_chat(&self, options: ServeOptions) -> u8 {
        let stop = Cancel::new();
        stop_on_termination(&stop);
        expect_abandoned_calls();
        interruptible(&stop, self.serve_until(&stop, options)).await.map_or_else(fail, |()| 0)
    }

    async fn serve_until(
        &self,
        stop: &Cancel,
        options: ServeOptions,
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        #[cfg(unix)]
        allow_many_connections();
        let socket = bind(&options.addr).await?;
        let address = socket.local_addr()?;
        let token = token_for(address)?;
        // A variable that is set to nothing names no model.
        let model = options.model.filter(|model| !model.trim().is_empty());
        let agent = model.as_ref().map_or_else(|| Agent::builder(NoModel), Agent::builder);
        let agent = (self.configure)(agent.tools(&self.catalog));
        let agent = options.system.into_iter().fold(agent, |agent, system| agent.system(system)).build()?;
        let runs = match &options.store {
            Some(store) => open_store(store, None, true).await?,
            None => Runs::new(MemoryStore::new()),
        };
        let chat = Chat::new(agent, &runs).for_operator().max_turns(MOST_TURNS);
        let chat = options.allow_origin.iter().fold(chat, Chat::allow_origin);
        let values =
            options.owner.into_iter().fold(self.values.clone(), |values, owner| values.owned_by(owner));
        let calls = calls::Calls::new(self.catalog.clone(), values.clone(), model);
        let gate = Gate { address, token, hosts: options.allow_host, origins: options.allow_origin };
        let app = chat.router().merge(calls.router()).merge(page::router());
        let app =
            app.layer(Extension(values)).layer(middleware::from_fn_with_state(Arc::new(gate), gate::admit));

        note(format_args!("serving the chat at http://{address}/"));
        let connections = listener::accept(socket, app, stop, stop).await;
        let finished = async { tokio::join!(chat.finish(), calls.finish()) };
        if timeout(GRACE, finished).await.is_err() {
            note("Ending with work still under way.");
        }
        let _ = timeout(LAST_WRITES, connections.join_all()).await;
        Ok(())
    }
}

/// Each turn has a connection to its client and one to its model, and the usual soft limit is 1,024.
#[cfg(unix)]
fn allow_many_connections() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.unwrap_or(u64::MAX).min(4 * MOST_TURNS as u64);
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
    }
}

fn token_for(address: SocketAddr) -> Result<Option<String>, String> {
    match std::env::var(TOKEN) {
        Ok(token) if !token.trim().is_empty() => Ok(Some(token.trim().to_owned())),
        Err(VarError::NotPresent) if address.ip().to_canonical().is_loopback() => Ok(None),
        Err(VarError::NotPresent) => Err(format!(
            "whoever can reach {address} could call the tools and read the conversations: set {TOKEN}, or mount \
             `serve::Chat` behind your own sign-in"
        )),
        _ => Err(format!("{TOKEN} is set, but holds no token")),
    }
}

//! A chat backend for an agent, which speaks the AI SDK's message stream and AG-UI.
//!
//! The conversations are in the store. From a request it takes only the new message, decision or tool result.
//!
//! ```no_run
//! use agent_core::store::{MemoryStore, Runs};
//! use agent_core::tool::Values;
//! use agent_tools::serve::Chat;
//! use axum::{Extension, Router};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let agent = agent_core::Agent::builder("openai/gpt-6-luna").build()?;
//! let chat = Chat::new(agent, &Runs::new(MemoryStore::new()));
//! // A layer says who is calling. Yours signs the caller in first.
//! let app: Router = chat.router().layer(Extension(Values::new().owned_by("ada")));
//! axum::serve(tokio::net::TcpListener::bind("127.0.0.1:3000").await?, app).await?;
//! # Ok(()) }
//! ```

mod ag_ui;
mod ai_sdk;
mod answers;
mod attachments;
mod driving;
mod feed;
mod input;
mod item;
pub(crate) mod origins;
mod refusal;
mod routes;
mod session;
pub(crate) mod sse;
mod tail;
mod transcript;
mod turns;

use std::fmt;
use std::sync::Arc;

use agent_core::Agent;
use agent_core::agent::AgentBuilder;
use agent_core::store::Runs;
use agent_core::tool::Values;
use axum::Router;

use self::turns::Turns;

type ForCaller = Arc<dyn Fn(AgentBuilder, &Values) -> AgentBuilder + Send + Sync>;

/// An agent and a store, as the routes of a chat. A cheap clone, which shares the turns under way.
///
/// ```
/// use agent_core::store::{MemoryStore, Runs};
/// use agent_core::{Agent, agent::Limits};
/// use agent_tools::serve::Chat;
///
/// # let model = agent_core::testing::ScriptedModel::new();
/// let agent = Agent::builder(model).build()?;
/// let chat = Chat::new(agent, &Runs::new(MemoryStore::new()))
///     .max_turns(4)
///     .for_caller(|builder, values| match values.owner() {
///         Some("guest") => builder.limits(Limits::new().cycles(5)),
///         _ => builder,
///     });
///
/// // Mount these behind the layer that signs callers in.
/// let routes: axum::Router = chat.router();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Chat {
    agent: Agent,
    runs: Runs,
    for_caller: Option<ForCaller>,
    origins: Vec<String>,
    max_body: usize,
    max_turns: usize,
    /// The one caller is whoever runs the program, and so needs no owner and may read why a turn failed.
    is_for_operator: bool,
    turns: Arc<Turns>,
}

impl Chat {
    /// Serves `agent`, and keeps each caller's conversations in `runs` under that caller's owner.
    pub fn new(agent: Agent, runs: &Runs) -> Self {
        Self {
            agent,
            runs: runs.clone(),
            for_caller: None,
            origins: Vec::new(),
            max_body: 32 << 20,
            max_turns: 16,
            is_for_operator: false,
            turns: Arc::default(),
        }
    }

    /// Changes the agent for each turn by the caller's values, as to give it their own tools, model or limits.
    pub fn for_caller(
        self,
        change: impl Fn(AgentBuilder, &Values) -> AgentBuilder + Send + Sync + 'static,
    ) -> Self {
        Self { for_caller: Some(Arc::new(change)), ..self }
    }

    /// Takes requests from pages of this origin too, such as `https://app.example.com`. Your own layer
    /// answers their CORS requests.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.push(origin.into());
        self
    }

    /// The most bytes in a request's body. The default is 32 MiB.
    pub fn max_body(self, bytes: usize) -> Self {
        Self { max_body: bytes, ..self }
    }

    /// The most turns that one owner can have under way in this process. The default is 16.
    pub fn max_turns(self, turns: usize) -> Self {
        Self { max_turns: turns, ..self }
    }

    #[cfg(feature = "cli")]
    pub(crate) fn for_operator(self) -> Self {
        Self { is_for_operator: true, ..self }
    }

    /// The routes under `/api/chat`, and `/ag-ui`. A layer in front of them says who is calling, by putting
    /// [`Values`] with an owner in the request's extensions. A request without them gets 401.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        routes::router(self.clone())
    }

    /// Waits until no turn is under way. A turn goes on when its reader has left, so await this before the
    /// program ends.
    pub async fn finish(&self) {
        self.turns.until_idle().await;
    }
}

impl fmt::Debug for Chat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chat").field("agent", &self.agent).finish_non_exhaustive()
    }
}

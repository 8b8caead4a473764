//! A catalog as an MCP server.

mod asking;
mod callers;
mod connection;
mod fields;
mod http;
mod input;
mod lifecycle;
mod mounted;
mod output;
mod owner;
mod paging;
mod request;
mod result;
mod running;
mod screening;
mod stdio;
mod tickets;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use agent_core::tool::{Cancel, Values};
use agent_core::{Catalog, ToolError};
use rmcp::model::{Implementation, ServerCapabilities, ServerConfig};
use tokio::sync::watch;

use self::callers::Callers;
use self::lifecycle::Lifecycle;
pub use self::mounted::Mounted;
use self::tickets::Tickets;

const DEFAULT_MAX_BODY: usize = 4 << 20;
/// As long as a call may take by default.
const DEFAULT_GRACE: Duration = Duration::from_secs(60);

type ErrorSink = dyn Fn(&str, &ToolError) + Send + Sync;

/// Serves a catalog: on [`stdio`](Self::stdio), on an [`http`](Self::http) listener, or as a
/// [`route`](Self::route) of your own axum router.
///
/// ```no_run
/// use agent_core::{tool, tools};
/// use agent_tools::mcp::Server;
///
/// /// Read the height of the tide.
/// #[tool(read_only)]
/// fn tide() -> f64 { 1.5 }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let listener = tokio::net::TcpListener::bind("127.0.0.1:8000").await?;
/// Server::new(tools![tide]).named("harbour", "1.0.0").http(listener).await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use = "a server does nothing until it is given a transport"]
pub struct Server {
    catalog: watch::Receiver<Catalog>,
    is_following: bool,
    info: ServerConfig,
    values: Values,
    approves_all: bool,
    on_error: Option<Arc<ErrorSink>>,
    stop: Cancel,
    token: Option<String>,
    hosts: Vec<String>,
    origins: Vec<String>,
    max_body: usize,
    has_external_auth: bool,
    /// The process serves stdio, so tools have no owners to tell apart.
    has_one_client: bool,
    grace: Duration,
    // Clones share these.
    lifecycle: Lifecycle,
    callers: Callers,
    tickets: Arc<Tickets>,
}

impl Server {
    /// A server that is named after the program.
    pub fn new(catalog: Catalog) -> Self {
        warn_if_guarded(&catalog);
        let loopback = ["localhost", "127.0.0.1", "[::1]"];
        let origins = loopback.map(|host| [format!("http://{host}:*"), format!("https://{host}:*")]);
        Self {
            catalog: watch::channel(catalog).1,
            is_following: false,
            info: ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
                .with_server_info(super::this_program()),
            values: Values::new(),
            approves_all: false,
            on_error: None,
            stop: Cancel::new(),
            token: None,
            hosts: loopback.map(str::to_owned).into(),
            origins: origins.concat(),
            max_body: DEFAULT_MAX_BODY,
            has_external_auth: false,
            has_one_client: false,
            grace: DEFAULT_GRACE,
            lifecycle: Lifecycle::default(),
            callers: Callers::default(),
            tickets: Arc::default(),
        }
    }

    /// A server of whichever catalog was last sent on the channel. Clients are told of each change, and a
    /// call that has begun keeps the catalog that it began with.
    pub fn following(catalog: watch::Receiver<Catalog>) -> Self {
        warn_if_guarded(&catalog.borrow());
        Self { catalog, is_following: true, ..Self::new(Catalog::new()) }
    }

    /// Sets the name and version that clients are told.
    pub fn named(mut self, name: impl Into<String>, version: impl Into<String>) -> Self {
        self.info.server_info = Implementation::new(name, version);
        self
    }

    /// Tells a client's model how the tools are meant to be used.
    pub fn instructions(mut self, text: impl Into<String>) -> Self {
        self.info.instructions = Some(text.into());
        self
    }

    /// Supplies the `#[context]` value of type `T` to every call. Over HTTP, [`Values`] among the
    /// extensions of a request are added for that request.
    pub fn with<T: Send + Sync + 'static>(self, value: T) -> Self {
        Self { values: self.values.with(value), ..self }
    }

    /// Supplies several `#[context]` values.
    pub fn with_values(self, values: &Values) -> Self {
        Self { values: self.values.with_values(values), ..self }
    }

    /// Runs the calls that need approval without asking anyone.
    pub fn approve_all(self) -> Self {
        Self { approves_all: true, ..self }
    }

    /// Receives the tool's name and the error of each failed call, with the cause that the client
    /// is not told.
    pub fn on_error(self, receive: impl Fn(&str, &ToolError) + Send + Sync + 'static) -> Self {
        Self { on_error: Some(Arc::new(receive)), ..self }
    }

    /// Ends [`stdio`](Self::stdio) or [`http`](Self::http) when `stop` is thrown, once the calls in
    /// flight are answered.
    pub fn stop_on(self, stop: &Cancel) -> Self {
        Self { stop: stop.clone(), ..self }
    }

    /// Limits the time that calls get to finish once the server ends. The default is 60 s.
    pub fn grace(self, time: Duration) -> Self {
        Self { grace: time, ..self }
    }

    /// Ends the [`route`](Self::route) of a clone: it takes no more requests, and this waits for its calls.
    /// axum's own shutdown knows nothing of a write whose client has hung up.
    pub async fn finish(&self) {
        self.lifecycle.finish(self.grace, async {}).await;
    }

    /// Says that something else, such as a proxy, signs callers in. [`http`](Self::http) then serves any
    /// address without a token.
    pub fn external_auth(self) -> Self {
        Self { has_external_auth: true, ..self }
    }

    /// Refuses an HTTP request unless it has `Authorization: Bearer` and this token.
    pub fn bearer_token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Answers to this `Host`, with or without a port, as well as to the names of loopback.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Takes requests with this `Origin`, such as `https://app.example.com`, as well as those of loopback.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.push(http::with_port(origin.into()));
        self
    }

    /// Limits the bytes of an HTTP request's body. The default is 4 MiB.
    pub fn max_body(self, bytes: usize) -> Self {
        Self { max_body: bytes, ..self }
    }

    fn catalog(&self) -> Catalog {
        self.catalog.borrow().clone()
    }
}

fn warn_if_guarded(catalog: &Catalog) {
    if catalog.is_guarded() {
        tracing::warn!(
            "the catalog is guarded, but an MCP client's model is not: the guard covers only the calls that a \
             script or an agent of this catalog makes"
        );
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("catalog", &self.catalog()).finish_non_exhaustive()
    }
}

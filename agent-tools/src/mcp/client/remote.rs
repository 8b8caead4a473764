//! Where a server is, and how far it is trusted.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use agent_core::Catalog;
use agent_core::tool::ToolSpec;
use agent_text::terminal::printable;
use reqwest::Url;
use rmcp::transport::AuthorizationManager;

use super::secrets::Secrets;
use super::selection::Selection;
use super::{Client, Error};

const DEFAULT_START_TIMEOUT: Duration = Duration::from_secs(60);

/// An MCP server that is yet to be connected to.
///
/// ```no_run
/// use agent_tools::mcp::Remote;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let harbour = Remote::command("harbour-tools").arg("mcp").catalog().await?;
/// println!("{}", harbour.call("tide", "{}").await?);
///
/// let token = std::env::var("DESK_TOKEN")?;
/// let desk = Remote::url("https://desk.example.com/mcp").bearer_token(token).catalog().await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use = "nothing starts until `connect` or `catalog` is awaited"]
pub struct Remote {
    pub(super) name: String,
    pub(super) place: Place,
    pub(super) args: Vec<OsString>,
    pub(super) env: Vec<(OsString, OsString)>,
    pub(super) cwd: Option<PathBuf>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) oauth: Option<Arc<tokio::sync::Mutex<AuthorizationManager>>>,
    pub(super) is_legacy: bool,
    pub(super) is_trusted: bool,
    pub(super) start_timeout: Duration,
    pub(super) timeout: Option<Duration>,
    pub(super) max_result: Option<usize>,
    pub(super) selection: Selection,
}

#[derive(Clone)]
pub(super) enum Place {
    Program(OsString),
    Url(String),
}

impl Remote {
    /// A program that speaks MCP on stdio. It is not run through a shell.
    pub fn command(program: impl Into<OsString>) -> Self {
        let program = program.into();
        Self::new(program.to_string_lossy().into_owned(), Place::Program(program))
    }

    /// An endpoint of streamable HTTP.
    pub fn url(url: impl Into<String>) -> Self {
        let url = url.into();
        // The rest of a URL may hold a key.
        let origin = Url::parse(&url).map(|url| url.origin()).ok().filter(|origin| origin.is_tuple());
        Self::new(origin.map_or("URL".into(), |origin| origin.ascii_serialization()), Place::Url(url))
    }

    fn new(name: String, place: Place) -> Self {
        Self {
            name,
            place,
            args: Vec::new(),
            env: Vec::new(),
            cwd: None,
            headers: Vec::new(),
            oauth: None,
            is_legacy: false,
            is_trusted: false,
            start_timeout: DEFAULT_START_TIMEOUT,
            timeout: None,
            max_result: None,
            selection: Selection::default(),
        }
    }

    /// Adds an argument of the program.
    pub fn arg(self, argument: impl Into<OsString>) -> Self {
        self.args([argument])
    }

    /// Adds arguments of the program.
    pub fn args(mut self, arguments: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.args.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// Sets a variable for the program, which inherits only a few such as `PATH` and `HOME`.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Hands the program one of this process's variables, if it is set.
    pub fn pass_env(mut self, name: impl Into<OsString>) -> Self {
        let name = name.into();
        self.env.extend(std::env::var_os(&name).map(|value| (name, value)));
        self
    }

    /// Sets the program's working directory.
    pub fn cwd(self, folder: impl Into<PathBuf>) -> Self {
        Self { cwd: Some(folder.into()), ..self }
    }

    /// Sends a header with every HTTP request.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sends `Authorization: Bearer` and this token.
    pub fn bearer_token(self, token: impl AsRef<str>) -> Self {
        self.header("authorization", format!("Bearer {}", token.as_ref().trim()))
    }

    /// Sends the access token of a manager that has been authorised, and refreshes it when it expires.
    pub fn oauth(self, manager: AuthorizationManager) -> Self {
        Self { oauth: Some(Arc::new(manager.into())), ..self }
    }

    /// Begins with the `initialize` of revision 2025-11-25, without first trying 2026-07-28.
    pub fn legacy(self) -> Self {
        Self { is_legacy: true, ..self }
    }

    /// Believes the server when it says that a tool is read-only or idempotent. Such a tool may be
    /// retried, and may join a read-only catalog.
    pub fn trust_annotations(self) -> Self {
        Self { is_trusted: true, ..self }
    }

    /// Limits the time to connect and list the tools, and to list them again. The default is 60 s.
    pub fn start_timeout(self, time: Duration) -> Self {
        Self { start_timeout: time, ..self }
    }

    /// Limits the time of each call. The default is that of any tool.
    pub fn timeout(self, time: Duration) -> Self {
        Self { timeout: Some(time), ..self }
    }

    /// Limits the bytes of each result that a model is shown. The default is that of any tool.
    pub fn max_result(self, bytes: usize) -> Self {
        Self { max_result: Some(bytes), ..self }
    }

    /// Connects, and lists the tools.
    ///
    /// # Errors
    ///
    /// [`Error::Server`] if the program cannot be started, the URL is not valid or cannot be reached, or the
    /// handshake or the listing fails or outlasts [`start_timeout`](Self::start_timeout). Also if the
    /// server's entry in an `mcpServers` file includes a tool that the server lacks, or misspells one to
    /// leave out.
    pub async fn connect(self) -> Result<Client, Error> {
        Client::connect(self).await
    }

    /// Connects, and gives the tools as they are now. The connection lasts as long as any of them.
    ///
    /// # Errors
    ///
    /// The same as [`connect`](Self::connect).
    pub async fn catalog(self) -> Result<Catalog, Error> {
        self.connect().await?.catalog().await
    }

    /// `spec`, with the limits of each call.
    pub(super) fn limited(&self, spec: ToolSpec) -> ToolSpec {
        let spec = self.timeout.into_iter().fold(spec, ToolSpec::with_timeout);
        self.max_result.into_iter().fold(spec, ToolSpec::with_max_result)
    }

    /// An error that is fit for a log, though `reason` may quote the server or an HTTP library.
    pub(super) fn error(&self, reason: String) -> Error {
        let reason = Secrets::with_variables(self).hidden_in(&reason);
        Error::Server { server: self.name.clone(), reason: printable(&reason).to_string() }
    }
}

// Arguments, variables, headers and the URL may all hold secrets.
impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote").field("name", &self.name).finish_non_exhaustive()
    }
}

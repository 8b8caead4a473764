//! Shell commands, with the host's own privileges.

#![expect(clippy::missing_errors_doc, reason = "a tool's doc comment is written for the model")]

mod background;
mod request;

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use agent_core::{ToolContext, ToolError, tool};
use tokio::process::Command;
use tokio::time::{sleep, timeout};

use self::background::Background;
use self::request::Request;
pub use crate::support::process::Output;
use crate::support::process::environment::Environment;
use crate::support::process::history::{Query, Reading, Whose};
use crate::support::process::{Run, Running, time_within};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);
const INHERITED: [&str; 6] = ["PATH", "HOME", "USER", "LANG", "LC_ALL", "TMPDIR"];

/// The tools `shell`, `shell_output` and `shell_stop`. It is not a sandbox, so each command needs a person's
/// approval. Commands in the background end when the `Shell` and its clones have been dropped.
///
/// `tools![Shell::{unattended} = Shell::new("work")]` gives the same tools with no approval.
///
/// ```
/// use agent_core::tools;
/// use agent_tools::shell::Shell;
/// use serde_json::Value;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let shell = tools![Shell = Shell::new(".").env("PORT", "Oslo")];
/// let output = shell
///     .call("shell", r#"{"command": "echo $PORT"}"#)
///     .approve(|_call| async { true }) // Ask a person here.
///     .await?;
/// assert_eq!(output.decode::<Value>()?["stdout"], "Oslo\n");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Shell {
    folder: PathBuf,
    program: OsString,
    environment: Environment,
    timeout: Duration,
    max_output: usize,
    background_timeout: Duration,
    max_background: usize,
    background: Arc<Background>,
}

#[tool]
impl Shell {
    /// Starts each command in `folder`.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        let inherited = INHERITED.iter().filter_map(|&name| Some((name.into(), std::env::var_os(name)?)));
        Self {
            folder: folder.into(),
            program: "bash".into(),
            environment: Environment(inherited.chain([("TERM".into(), "dumb".into())]).collect()),
            timeout: Duration::from_secs(60),
            max_output: 16 << 10,
            background_timeout: Duration::from_secs(3600),
            max_background: 8,
            background: Arc::default(),
        }
    }

    /// Sets the shell, which has to take `-c`. The default is `bash`.
    #[must_use]
    pub fn program(self, program: impl Into<OsString>) -> Self {
        Self { program: program.into(), ..self }
    }

    /// Sets a variable. Of the host's, only `PATH`, `HOME`, `USER`, `LANG`, `LC_ALL` and `TMPDIR` pass.
    #[must_use]
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.environment.0.insert(name.into(), value.into());
        self
    }

    /// Sets how long a command may run, up to an hour. The default is 60 s.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets how many bytes of each stream a result shows, from its head and its tail. The default is 16 KiB.
    #[must_use]
    pub fn max_output(self, bytes: usize) -> Self {
        Self { max_output: bytes, ..self }
    }

    /// Sets how long a command may run in the background. The default is an hour.
    #[must_use]
    pub fn background_timeout(self, timeout: Duration) -> Self {
        Self { background_timeout: timeout, ..self }
    }

    /// Sets how many commands one owner may have in the background. The default is 8, and 0 allows none.
    #[must_use]
    pub fn max_background(self, commands: usize) -> Self {
        Self { max_background: commands, ..self }
    }

    /// Run a command in a new shell, in the working folder. It gets no input, and whatever it leaves
    /// running is killed. If the result has an id, shell_output reads or searches all that it printed.
    #[tool(
        confirmation,
        destructive,
        private_output,
        publishes,
        timeout = "1h",
        max_input = "120KiB",
        max_result = "1MiB"
    )]
    pub async fn shell(
        &self,
        ctx: &ToolContext,
        #[arg(flatten)] request: Request,
    ) -> Result<Output, ToolError> {
        self.run(ctx, request).await
    }

    /// Read or search the output of a command that was cut, or that was run in the background.
    #[tool(read_only, private_output, timeout = "11m", max_result = "256KiB")]
    pub async fn shell_output(
        &self,
        ctx: &ToolContext,
        #[arg(flatten)] query: Query,
        /// First wait up to this long for the command to end.
        #[arg(default, range(max = 600))]
        wait_seconds: u32,
    ) -> Result<Reading, ToolError> {
        let record = self.background.history.find(&whose(ctx), query.id.as_deref())?;
        let _ = timeout(Duration::from_secs(wait_seconds.into()), record.ended.cancelled()).await;
        record.read(ctx, query).await
    }

    /// Kill a command that runs in the background, with all that it started. Its output can still be read.
    #[tool(idempotent, trusted_output)]
    pub async fn shell_stop(&self, ctx: &ToolContext, id: &str) -> Result<&'static str, ToolError> {
        let record = self.background.history.find(&whose(ctx), Some(id))?;
        if record.ended.is_cancelled() {
            return Ok("It had ended already.");
        }
        self.background.stop(&record);
        record.ended.cancelled().await;
        Ok("Stopped.")
    }
}

#[tool(group = unattended)]
impl Shell {
    /// Run a command in a new shell, in the working folder. It gets no input, and whatever it leaves
    /// running is killed. If the result has an id, shell_output reads or searches all that it printed.
    #[tool(
        name = "shell",
        destructive,
        private_output,
        publishes,
        timeout = "1h",
        max_input = "120KiB",
        max_result = "1MiB"
    )]
    #[doc(hidden)]
    pub async fn unattended_shell(
        &self,
        ctx: &ToolContext,
        #[arg(flatten)] request: Request,
    ) -> Result<Output, ToolError> {
        self.shell(ctx, request).await
    }

    /// Read or search the output of a command that was cut, or that was run in the background.
    #[tool(name = "shell_output", read_only, private_output, timeout = "11m", max_result = "256KiB")]
    #[doc(hidden)]
    pub async fn unattended_shell_output(
        &self,
        ctx: &ToolContext,
        #[arg(flatten)] query: Query,
        /// First wait up to this long for the command to end.
        #[arg(default, range(max = 600))]
        wait_seconds: u32,
    ) -> Result<Reading, ToolError> {
        self.shell_output(ctx, query, wait_seconds).await
    }

    /// Kill a command that runs in the background, with all that it started. Its output can still be read.
    #[tool(name = "shell_stop", idempotent, trusted_output)]
    #[doc(hidden)]
    pub async fn unattended_shell_stop(
        &self,
        ctx: &ToolContext,
        id: &str,
    ) -> Result<&'static str, ToolError> {
        self.shell_stop(ctx, id).await
    }
}

impl Shell {
    async fn run(&self, ctx: &ToolContext, request: Request) -> Result<Output, ToolError> {
        let asked =
            request.timeout_seconds.map_or(Duration::MAX, |seconds| Duration::from_secs(seconds.into()));
        if request.background {
            let place = self.background.reserve(whose(ctx), self.max_background)?;
            let id = place.fill(self.start(&request.command).await?, asked.min(self.background_timeout))?;
            let note = "It runs in the background. Use shell_output and shell_stop.";
            return Ok(Output { id: Some(id), note: Some(note.into()), ..Output::default() });
        }
        let running = self.start(&request.command).await?;
        let printed = running.printed.clone();
        let mut told = [0; 2];
        let report = async {
            loop {
                sleep(PROGRESS_INTERVAL).await;
                printed.report(ctx, &mut told, false);
            }
        };
        let output = running.finish(time_within(ctx, asked.min(self.timeout)), report).await;
        printed.report(ctx, &mut told, true);
        Ok(self.background.history.keep_if_cut(whose(ctx), output))
    }

    async fn start(&self, command: &str) -> Result<Running, ToolError> {
        if command.contains('\0') {
            return Err(ToolError::invalid_input("A command cannot hold a NUL character."));
        }
        let mut shell = Command::new(&self.program);
        shell.args(["-c", "--", command]).current_dir(&self.folder).env_clear().envs(&self.environment.0);
        let run = Run { command: shell, input: Vec::new(), max_output: self.max_output, is_logged: true };
        run.start().await.map_err(|error| {
            let what = if self.folder.is_dir() { "The shell" } else { "The working folder" };
            ToolError::failed(format!("{what} cannot be used: {error}."))
        })
    }
}

/// Not a run's, since each turn of a conversation is another run.
fn whose(ctx: &ToolContext) -> Whose {
    (ctx.owner().map(str::to_owned), None)
}

impl fmt::Debug for Shell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = f.debug_struct("Shell");
        shown.field("folder", &self.folder).field("environment", &self.environment);
        shown.field("timeout", &self.timeout).finish_non_exhaustive()
    }
}

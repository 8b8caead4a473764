//! Shell commands, with the host's own privileges.

use std::ffi::OsString;
use std::future::pending;
use std::path::PathBuf;
use std::time::Duration;

use agent_core::{ToolContext, ToolError, tool};
use tokio::process::Command;

pub use crate::support::process::Output;
use crate::support::process::environment::Environment;
use crate::support::process::{Run, time_within};

const INHERITED: [&str; 6] = ["PATH", "HOME", "USER", "LANG", "LC_ALL", "TMPDIR"];

/// The tool `shell`. It is not a sandbox, so each command needs a person's approval.
///
/// `tools![Shell::{unattended} = Shell::new("work")]` gives the same tool with no approval.
#[derive(Clone, Debug)]
pub struct Shell {
    folder: PathBuf,
    program: OsString,
    environment: Environment,
    timeout: Duration,
    max_output: usize,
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

    /// Sets how many bytes of each stream are kept, from its head and its tail. The default is 16 KiB.
    #[must_use]
    pub fn max_output(self, bytes: usize) -> Self {
        Self { max_output: bytes, ..self }
    }

    /// Run a command in a new shell, in the working folder. It gets no input, and whatever it leaves
    /// running is killed.
    #[tool(confirmation, destructive, timeout = "1h", max_input = "120KiB", max_result = "1MiB")]
    pub async fn shell(&self, ctx: &ToolContext, command: &str) -> Result<Output, ToolError> {
        if command.contains('\0') {
            return Err(ToolError::invalid_input("A command cannot hold a NUL character."));
        }
        let mut shell = Command::new(&self.program);
        shell.args(["-c", "--", command]).current_dir(&self.folder).env_clear().envs(&self.environment.0);
        let time = time_within(ctx, self.timeout);
        let run = Run { command: shell, input: &[], time, max_output: self.max_output };
        run.watched(|_| pending()).await.map_err(|error| {
            let what = if self.folder.is_dir() { "The shell" } else { "The working folder" };
            ToolError::failed(format!("{what} cannot be used: {error}."))
        })
    }
}

#[tool(group = unattended)]
impl Shell {
    /// Run a command in a new shell, in the working folder. It gets no input, and whatever it leaves
    /// running is killed.
    #[tool(name = "shell", destructive, timeout = "1h", max_input = "120KiB", max_result = "1MiB")]
    pub async fn unattended_shell(&self, ctx: &ToolContext, command: &str) -> Result<Output, ToolError> {
        self.shell(ctx, command).await
    }
}

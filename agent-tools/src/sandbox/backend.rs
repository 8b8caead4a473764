//! What a way of isolating code has to provide.

use std::io;
use std::path::Path;
use std::time::Duration;

use agent_core::{BoxFuture, ToolError};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Output;

/// Runs code in isolation, as a container or a virtual machine can. The default is bubblewrap.
pub trait Backend: Send + Sync + 'static {
    /// Readies a new, empty workspace. The files that the tools write there take its owner.
    ///
    /// # Errors
    ///
    /// An error fails the call that needed the workspace, as `Internal`. The next call tries again.
    fn prepare(&self, _workspace: &Path) -> io::Result<()> {
        Ok(())
    }

    /// Runs the code under the job's limits. Dropping the future has to stop it.
    ///
    /// # Errors
    ///
    /// Return an error only if the code could not be run. Code that fails, or that is stopped at a limit,
    /// gives an [`Output`] that says so.
    fn execute<'a>(&'a self, job: Job<'a>) -> BoxFuture<'a, Result<Output, ToolError>>;
}

/// One piece of code to run.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Job<'a> {
    /// What it is written in.
    pub language: Language,
    /// The source.
    pub code: &'a str,
    /// The folder of the host that the code starts in, and knows as `/workspace`.
    pub workspace: &'a Path,
    /// What it may use.
    pub limits: Limits,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "a model would be sent words that only repeat the names")]
pub enum Language {
    Python,
    Javascript,
    Bash,
}

/// What one piece of code may use. The methods of [`Sandbox`](super::Sandbox) set them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Time on the clock.
    pub time: Duration,
    /// Bytes of memory, for all its processes together.
    pub memory: u64,
    /// Processes and threads at once.
    pub processes: u32,
    /// Bytes in one file.
    pub file_size: u64,
    /// Bytes that the workspace may take up. The sandbox also measures it after the code has run.
    pub workspace: u64,
    /// Bytes that are kept of each of stdout and stderr.
    pub output: usize,
}

impl Default for Limits {
    fn default() -> Self {
        let time = Duration::from_secs(30);
        Self {
            time,
            memory: 512 << 20,
            processes: 64,
            file_size: 64 << 20,
            workspace: 512 << 20,
            output: 16 << 10,
        }
    }
}

//! Runs a model's code with no network, and no files but its workspace and the system's.

mod backend;
mod bubblewrap;
mod memory;
mod workspace;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{fmt, fs, io};

use agent_core::tool::ToolOutput;
use agent_core::{ToolContext, ToolError, tool};
use tempfile::TempDir;
use tokio::task::spawn_blocking;

pub use self::backend::{Backend, Job, Language, Limits};
pub use self::bubblewrap::Bubblewrap;
use self::workspace::Tidy;
use crate::support::folder::Folder;
use crate::support::folder::read::Lines;
pub use crate::support::folder::walk::{Entry, Kind, Listing};
pub use crate::support::process::Output;
use crate::support::process::time_within;

/// Where the code finds its workspace.
const WORKSPACE: &str = "/workspace";

/// The sandbox's tools. Each run has a workspace of its own, which is removed when the run ends. Direct
/// calls share one, which lasts as long as the `Sandbox`.
#[derive(Clone)]
pub struct Sandbox {
    backend: Arc<dyn Backend>,
    limits: Limits,
    files: Vec<(String, Arc<[u8]>)>,
    /// Holds the workspace of direct calls. The lock is also held while any workspace is made.
    outside_runs: Arc<Mutex<Option<TempDir>>>,
}

#[tool]
impl Sandbox {
    /// A sandbox on [`Bubblewrap`]. Where that cannot isolate code, the error says why.
    pub fn new() -> io::Result<Self> {
        Bubblewrap::new().map(Self::with_backend)
    }

    /// A sandbox that runs code in another way.
    pub fn with_backend(backend: impl Backend) -> Self {
        let backend = Arc::new(backend);
        Self { backend, limits: Limits::default(), files: Vec::new(), outside_runs: Arc::default() }
    }

    /// Puts a copy of this file in each new workspace.
    #[must_use]
    pub fn with_file(mut self, path: impl Into<String>, content: impl AsRef<[u8]>) -> Self {
        self.files.push((path.into(), content.as_ref().into()));
        self
    }

    /// Sets how long code may run, up to an hour. The default is 30 s.
    #[must_use]
    pub fn timeout(self, time: Duration) -> Self {
        Self { limits: Limits { time, ..self.limits }, ..self }
    }

    /// Sets the bytes of memory that code may use. The default is 512 MiB.
    #[must_use]
    pub fn max_memory(self, bytes: u64) -> Self {
        Self { limits: Limits { memory: bytes, ..self.limits }, ..self }
    }

    /// Sets how many processes and threads code may have at once. The default is 64.
    #[must_use]
    pub fn max_processes(self, processes: u32) -> Self {
        Self { limits: Limits { processes, ..self.limits }, ..self }
    }

    /// Sets the most bytes in one file. The default is 64 MiB.
    #[must_use]
    pub fn max_file_size(self, bytes: u64) -> Self {
        Self { limits: Limits { file_size: bytes, ..self.limits }, ..self }
    }

    /// Sets how many bytes of each stream are kept, from its head and its tail. The default is 16 KiB.
    #[must_use]
    pub fn max_output(self, bytes: usize) -> Self {
        Self { limits: Limits { output: bytes, ..self.limits }, ..self }
    }

    /// Run a program in a sandbox with no network, and get what it prints. Files in its working folder
    /// are kept between calls, and variables are not.
    #[tool(timeout = "1h", max_result = "1MiB", max_concurrent = 8)]
    pub async fn sandbox_execute_code(
        &self,
        ctx: &ToolContext,
        language: Language,
        code: &str,
    ) -> Result<Output, ToolError> {
        let sandbox = self.clone();
        let call = ctx.clone();
        let workspace =
            spawn_blocking(move || sandbox.workspace(&call)).await.map_err(ToolError::internal)??;
        let tidy = Tidy(workspace);
        let limits = Limits { time: time_within(ctx, self.limits.time), ..self.limits };
        let output = self.backend.execute(Job { language, code, workspace: &tidy.0, limits }).await;
        spawn_blocking(|| drop(tidy)).await.map_err(ToolError::internal)?;
        output
    }

    /// Create or replace a file in the sandbox's working folder.
    #[tool(idempotent)]
    pub fn sandbox_write_file(
        &self,
        ctx: &ToolContext,
        path: &str,
        content: &str,
    ) -> Result<String, ToolError> {
        self.open(&self.workspace(ctx)?)?.write(path, content.as_bytes())
    }

    /// Read a text file, or look at an image, in the sandbox's working folder.
    #[tool(read_only)]
    pub fn sandbox_read_file(
        &self,
        ctx: &ToolContext,
        path: &str,
        #[arg(default = 1, range(min = 1))] start_line: u32,
        end_line: Option<u32>,
        /// Only for a file that is not UTF-8.
        encoding: Option<&str>,
    ) -> Result<ToolOutput, ToolError> {
        let lines = Lines { first: start_line as usize, last: end_line.map(|line| line as usize) };
        self.open(&self.workspace(ctx)?)?.show(ctx, path, lines, encoding)
    }

    /// List the files in the sandbox's working folder.
    #[tool(read_only)]
    pub fn sandbox_list_files(
        &self,
        ctx: &ToolContext,
        #[arg(default = ".")] path: &str,
        #[arg(default)] recursive: bool,
    ) -> Result<Listing, ToolError> {
        self.open(&self.workspace(ctx)?)?.list(ctx, path, recursive, |_, _| true)
    }

    /// The workspace of this call, made if it is the first.
    fn workspace(&self, ctx: &ToolContext) -> Result<PathBuf, ToolError> {
        let mut outside_runs = self.outside_runs.lock().unwrap_or_else(PoisonError::into_inner);
        let parent = match (ctx.run_folder().map_err(ToolError::internal)?, &mut *outside_runs) {
            (Some(folder), _) => folder,
            (None, Some(folder)) => folder.path().to_owned(),
            (None, none) => none.insert(private_folder().map_err(ToolError::internal)?).path().to_owned(),
        };
        let workspace = parent.join("workspace");
        if !workspace.exists() {
            // It gets its name last, so that a half-made one is never taken for finished.
            let new = tempfile::tempdir_in(&parent).map_err(ToolError::internal)?;
            self.backend.prepare(new.path()).map_err(ToolError::internal)?;
            let folder = self.open(new.path())?;
            self.files.iter().try_for_each(|(path, content)| folder.write(path, content).map(drop))?;
            drop(folder);
            fs::rename(new.keep(), &workspace).map_err(ToolError::internal)?;
        }
        std::path::absolute(workspace).map_err(ToolError::internal)
    }

    fn open(&self, workspace: &std::path::Path) -> Result<Folder, ToolError> {
        let mut folder = Folder::open(workspace, vec![WORKSPACE.into()]).map_err(ToolError::internal)?;
        folder.owner = Some(folder.dir.dir_metadata().map_err(ToolError::internal)?);
        folder.max_file = self.limits.file_size;
        Ok(folder)
    }
}

fn private_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("agent-sandbox-").tempdir()
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sandbox").field("limits", &self.limits).finish_non_exhaustive()
    }
}

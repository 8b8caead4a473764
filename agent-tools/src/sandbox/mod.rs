//! Runs a model's code with no network, and no files but its workspace and the system's.

#![expect(clippy::missing_errors_doc, reason = "a tool's doc comment is written for the model")]

mod backend;
mod bubblewrap;
mod memory;
mod off_runtime;
mod tidy;
mod workspaces;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, fs, io};

use agent_core::tool::ToolOutput;
use agent_core::{ToolContext, ToolError, tool};
use tokio::task::spawn_blocking;

pub use self::backend::{Backend, Job, Language, Limits};
use self::bubblewrap::Bubblewrap;
use self::off_runtime::OffRuntime;
use self::tidy::Tidy;
use self::workspaces::{Workspace, Workspaces};
use crate::support::folder::read::Lines;
use crate::support::folder::rewrite::saved_like;
use crate::support::folder::text::encoding_named;
use crate::support::folder::walk::Listing;
use crate::support::folder::write::{names_a_file, turn_to_write};
use crate::support::folder::{Folder, cannot};
pub use crate::support::process::Output;
use crate::support::process::history::{History, Query, Reading, Whose};
use crate::support::process::time_within;

/// Where the code finds its workspace.
const WORKSPACE: &str = "/workspace";

/// The sandbox's tools. Each run has a workspace of its own, which is removed when the run ends. An owner's
/// direct calls share one, which lasts as long as the `Sandbox`.
///
/// ```no_run
/// use agent_core::{testing::call, tools};
/// use agent_tools::sandbox::Sandbox;
/// use serde_json::json;
///
/// let sandbox = tools![Sandbox = Sandbox::new()?.with_file("depths.txt", "3 5 8")];
/// let code = "print(sum(map(int, open('depths.txt').read().split())))";
/// let output = call(&sandbox, "sandbox_execute_code", json!({"language": "python", "code": code}))?;
/// assert_eq!(output["stdout"], "16\n");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Sandbox {
    backend: Arc<dyn Backend>,
    limits: Limits,
    files: Vec<(String, Arc<[u8]>)>,
    is_shared: bool,
    workspaces: Arc<Workspaces>,
    history: Arc<History>,
}

#[tool]
impl Sandbox {
    /// A sandbox on bubblewrap. It tries the isolation once, and blocks meanwhile.
    ///
    /// # Errors
    ///
    /// `Unsupported` if code cannot be isolated here, as when the system is not Linux, bubblewrap is missing
    /// or user namespaces are forbidden. The message says why.
    pub fn new() -> io::Result<Self> {
        Bubblewrap::new().map(Self::with_backend)
    }

    /// A sandbox that runs code in another way.
    pub fn with_backend(backend: impl Backend) -> Self {
        Self {
            backend: Arc::new(backend),
            limits: Limits::default(),
            files: Vec::new(),
            is_shared: false,
            workspaces: Arc::default(),
            history: Arc::default(),
        }
    }

    /// Lets the direct calls of all owners share one workspace. A run still has its own.
    #[must_use]
    pub fn shared(self) -> Self {
        Self { is_shared: true, ..self }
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

    /// Sets the most bytes that a workspace may take up. Each file counts for 4 KiB or more. The default is
    /// 512 MiB.
    #[must_use]
    pub fn max_workspace(self, bytes: u64) -> Self {
        Self { limits: Limits { workspace: bytes, ..self.limits }, ..self }
    }

    /// Sets how many bytes of each stream a result shows, from its head and its tail. The default is 16 KiB.
    #[must_use]
    pub fn max_output(self, bytes: usize) -> Self {
        Self { limits: Limits { output: bytes, ..self.limits }, ..self }
    }

    /// Run a program in a sandbox with no network, and get what it prints. Files in its working folder
    /// are kept between calls, and variables are not. If the result has an id, sandbox_output reads or
    /// searches all that it printed.
    #[tool(timeout = "1h", max_result = "1MiB", max_concurrent = 8)]
    pub async fn sandbox_execute_code(
        &self,
        ctx: &ToolContext,
        language: Language,
        code: &str,
    ) -> Result<Output, ToolError> {
        let sandbox = self.clone();
        let call = ctx.clone();
        let measured = move || sandbox.workspace(&call).map(|found| (tidy::measure(&found.path), found));
        let (before, workspace) = spawn_blocking(measured).await.map_err(ToolError::internal)??;
        let path = workspace.path.clone();
        let tidy = OffRuntime::new(Tidy(Some(workspace)));
        let limit = self.limits.workspace;
        // Code has to run in a workspace that is over its limit, or nothing could be deleted.
        let limits =
            Limits { time: time_within(ctx, self.limits.time), workspace: limit.max(before), ..self.limits };
        let output = self.backend.execute(Job { language, code, workspace: &path, limits }).await;
        let workspace = tidy.into_inner().and_then(|mut tidy| tidy.0.take());
        let judged = spawn_blocking(move || {
            let _workspace = workspace;
            tidy::enforce(&path, before, limit)
        });
        let verdict = judged.await.map_err(ToolError::internal)?.map_err(ToolError::internal)?;
        let mut output = output?;
        if let Some(verdict) = verdict {
            output.exit_code = None;
            output.stopped = Some(verdict);
        }
        Ok(self.history.keep_if_cut(self.whose(ctx), output))
    }

    /// Read or search the output of a program that was cut.
    #[tool(read_only, max_result = "256KiB")]
    pub async fn sandbox_output(
        &self,
        ctx: &ToolContext,
        #[arg(flatten)] query: Query,
    ) -> Result<Reading, ToolError> {
        self.history.find(&self.whose(ctx), query.id.as_deref())?.read(ctx, query).await
    }

    /// Create or replace a file in the sandbox's working folder.
    #[tool(idempotent, trusted_output)]
    pub fn sandbox_write_file(
        &self,
        ctx: &ToolContext,
        path: &str,
        content: &str,
        /// Only for a file that is not UTF-8.
        encoding: Option<&str>,
    ) -> Result<String, ToolError> {
        names_a_file(path)?;
        let encoding = encoding.is_some().then(|| encoding_named(encoding)).transpose()?;
        let workspace = self.workspace(ctx)?;
        let folder = self.open(&workspace.path)?;
        let file = folder.resolve(path)?;
        let failed = cannot("write", path);
        let _held = [turn_to_write(&file, ctx)?, folder.room_for(&file, ctx)?];
        let old = folder.find_writable(&file).map_err(&failed)?;
        let bytes =
            saved_like(old.bytes.as_deref().unwrap_or_default(), content, encoding).map_err(&failed)?;
        let added = tidy::SMALLEST.max(bytes.len() as u64).saturating_sub(old.size().unwrap_or(0));
        if added > 0 && tidy::measure(&workspace.path) + added > self.limits.workspace {
            return Err(failed(io::Error::other(format!(
                "the workspace is full, at {} bytes",
                self.limits.workspace
            ))));
        }
        folder.replace(ctx, &file, &old, &bytes).map_err(&failed)?;
        Ok(format!("Wrote {} bytes to {path}.", bytes.len()))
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
        let workspace = self.workspace(ctx)?;
        let folder = self.open(&workspace.path)?;
        folder.show(ctx, path, &folder.resolve(path)?, lines, encoding)
    }

    /// List the files in the sandbox's working folder.
    #[tool(read_only)]
    pub fn sandbox_list_files(
        &self,
        ctx: &ToolContext,
        #[arg(default = ".")] path: &str,
        #[arg(default)] recursive: bool,
    ) -> Result<Listing, ToolError> {
        self.open(&self.workspace(ctx)?.path)?.list(ctx, path, recursive, |_, _| true)
    }

    fn whose(&self, ctx: &ToolContext) -> Whose {
        (ctx.owner().filter(|_| !self.is_shared).map(str::to_owned), ctx.run_id().map(str::to_owned))
    }

    /// The workspace of this call, made if it is the first.
    fn workspace(&self, ctx: &ToolContext) -> Result<Workspace, ToolError> {
        let workspace = self.workspaces.find(ctx, self.whose(ctx).0.as_deref())?;
        let Some(parent) = workspace.path.parent().filter(|_| !workspace.path.exists()) else {
            return Ok(workspace);
        };
        let _turn = turn_to_write(parent, ctx)?;
        if !workspace.path.exists() {
            // It gets its name last, so that a half-made one is never taken for finished.
            let new = tempfile::tempdir_in(parent).map_err(ToolError::internal)?;
            self.backend.prepare(new.path()).map_err(ToolError::internal)?;
            let folder = self.open(new.path())?;
            for (path, content) in &self.files {
                names_a_file(path)?;
                let file = folder.resolve(path)?;
                let written =
                    folder.find_writable(&file).and_then(|old| folder.replace(ctx, &file, &old, content));
                written.map_err(cannot("write", path))?;
            }
            drop(folder);
            fs::rename(new.keep(), &workspace.path).map_err(ToolError::internal)?;
        }
        Ok(workspace)
    }

    fn open(&self, workspace: &Path) -> Result<Folder, ToolError> {
        let mut folder = Folder::open(workspace, vec![WORKSPACE.into()]).map_err(ToolError::internal)?;
        folder.owner = Some(folder.dir.dir_metadata().map_err(ToolError::internal)?);
        folder.max_file = self.limits.file_size;
        Ok(folder)
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sandbox").field("limits", &self.limits).finish_non_exhaustive()
    }
}

//! Whose workspace is where.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use agent_core::{ToolContext, ToolError};
use tempfile::TempDir;

use super::off_runtime::OffRuntime;

/// Each MCP session can be an owner, so nothing else bounds their number.
const MAX_OWNERS: usize = 1000;
/// Once there are that many, a workspace that has been unused for this long makes way.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

type Private = Arc<OffRuntime<TempDir>>;

/// The folders of direct calls by their owners, and when each was last used.
#[derive(Default)]
pub(super) struct Workspaces(Mutex<HashMap<Option<String>, (Private, Instant)>>);

/// Keeps a workspace from being removed.
pub(super) struct Workspace {
    pub(super) path: PathBuf,
    _of_the_run: ToolContext,
    _of_the_owner: Option<Private>,
}

impl Workspaces {
    /// Where the call's workspace is, or is to be made.
    pub(super) fn find(&self, ctx: &ToolContext, owner: Option<&str>) -> Result<Workspace, ToolError> {
        let (parent, private) = match ctx.run_folder().map_err(ToolError::internal)? {
            Some(folder) => (folder, None),
            None => self.of_owner(owner).map(|private| (private.path().to_owned(), Some(private)))?,
        };
        let path = std::path::absolute(parent.join("workspace")).map_err(ToolError::internal)?;
        Ok(Workspace { path, _of_the_run: ctx.clone(), _of_the_owner: private })
    }

    fn of_owner(&self, owner: Option<&str>) -> Result<Private, ToolError> {
        let owner = owner.map(str::to_owned);
        let mut folders = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((folder, used)) = folders.get_mut(&owner) {
            *used = Instant::now();
            return Ok(folder.clone());
        }
        if folders.len() >= MAX_OWNERS {
            folders.retain(|_, (_, used)| used.elapsed() < ABANDONED_AFTER);
        }
        if folders.len() >= MAX_OWNERS {
            return Err(ToolError::not_available(format!("All {MAX_OWNERS} workspaces are in use.")));
        }
        let folder = Arc::new(OffRuntime::new(private_folder().map_err(ToolError::internal)?));
        folders.insert(owner, (folder.clone(), Instant::now()));
        Ok(folder)
    }
}

fn private_folder() -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("agent-sandbox-").tempdir()
}

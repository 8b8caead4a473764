//! Measures a workspace, and keeps it removable whatever the code did to it.

use std::fs::Permissions;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use cap_std::fs::{Dir, Metadata};

use super::workspaces::Workspace;
use crate::support::folder::walk::MAX_DEPTH;

/// What anything counts for at least, so that the limit also bounds the number of files.
pub(super) const SMALLEST: u64 = 4 << 10;
const INTERVAL: Duration = Duration::from_millis(100);

/// A watcher's last walk can outlast its call, and must not move folders under the next walk or the removal.
static WALKS: [Mutex<()>; 64] = [const { Mutex::new(()) }; 64];

/// Tidies the workspace when it is dropped, for a call that is cancelled.
pub(super) struct Tidy(pub(super) Option<Workspace>);

impl Drop for Tidy {
    fn drop(&mut self) {
        if let Some(workspace) = &self.0 {
            measure(&workspace.path);
        }
    }
}

/// Waits until the workspace takes up more than `limit` bytes.
pub(super) async fn outgrown(workspace: &Path, limit: u64) {
    let mut pause = INTERVAL;
    loop {
        tokio::time::sleep(pause).await;
        let began = Instant::now();
        let workspace = workspace.to_owned();
        if tokio::task::spawn_blocking(move || measure(&workspace)).await.is_ok_and(|size| size > limit) {
            return;
        }
        pause = INTERVAL.max(began.elapsed());
    }
}

/// The bytes that it takes up. It is tidied on the way, since a folder that cannot be entered hides some.
pub(super) fn measure(workspace: &Path) -> u64 {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(workspace);
    let _walking = WALKS[hash as usize % WALKS.len()].lock().unwrap_or_else(PoisonError::into_inner);
    // The code can change the workspace's mode, but cannot replace it.
    let measured = std::fs::metadata(workspace)
        .and_then(|old| std::fs::set_permissions(workspace, opened(old.permissions())))
        .and_then(|()| Dir::open_ambient_dir(workspace, cap_std::ambient_authority()))
        .map(|root| tidy(&root));
    measured.unwrap_or_else(|error| {
        if error.kind() != io::ErrorKind::NotFound {
            tracing::warn!(%error, "a sandbox's workspace could not be tidied");
        }
        0
    })
}

/// After code has run in a workspace that took up `before`, says why that counts as stopped, if it does.
pub(super) fn enforce(workspace: &Path, before: u64, limit: u64) -> io::Result<Option<String>> {
    let after = measure(workspace);
    if after <= limit.max(before) {
        return Ok(None);
    }
    let over = format!("The workspace is over its limit of {limit} bytes");
    if before <= limit {
        return Ok(Some(format!("{over}. Delete files: if it grows again, it is emptied.")));
    }
    // Each call can write for a moment before it is measured, which would add up without end.
    empty(workspace)?;
    Ok(Some(format!("{over}, and grew again, so it was emptied.")))
}

fn empty(workspace: &Path) -> io::Result<()> {
    let root = Dir::open_ambient_dir(workspace, cap_std::ambient_authority())?;
    root.entries()?.try_for_each(|entry| match entry? {
        folder if folder.file_type()?.is_dir() => root.remove_dir_all(folder.file_name()),
        other => other.remove_file(),
    })
}

fn tidy(root: &Dir) -> u64 {
    let mut size = 0u64;
    let mut ahead = vec![PathBuf::from(".")];
    while let Some(parent) = ahead.pop() {
        for entry in root.read_dir(&parent).into_iter().flatten().flatten() {
            // The code may be removing it.
            let Ok(metadata) = entry.metadata() else { continue };
            size = size.saturating_add(on_disk(&metadata).max(SMALLEST));
            if metadata.is_dir() {
                ahead.extend(make_removable(root, &parent.join(entry.file_name())));
            }
        }
    }
    size
}

#[cfg(unix)]
fn on_disk(file: &Metadata) -> u64 {
    cap_std::fs::MetadataExt::blocks(file) * 512
}

#[cfg(not(unix))]
fn on_disk(file: &Metadata) -> u64 {
    file.len()
}

/// `remove_dir_all` stops at a folder that it may not enter, and needs a descriptor and a stack frame
/// for each level. So a folder that lies too deep is moved to the top. Gives where the folder now is.
fn make_removable(root: &Dir, folder: &Path) -> io::Result<PathBuf> {
    const LONGEST_PATH: usize = 2048;
    #[cfg(unix)]
    if cap_std::fs::MetadataExt::mode(&root.symlink_metadata(folder)?) & 0o700 != 0o700 {
        root.set_permissions(folder, cap_std::fs::PermissionsExt::from_mode(0o755))?;
    }
    if folder.iter().count() <= MAX_DEPTH + 1 && folder.as_os_str().len() <= LONGEST_PATH {
        return Ok(folder.to_owned());
    }
    let top = PathBuf::from(format!("./too-deep-{:016x}", fastrand::u64(..)));
    root.rename(folder, root, &top).map(|()| top)
}

fn opened(permissions: Permissions) -> Permissions {
    #[cfg(unix)]
    let permissions = {
        use std::os::unix::fs::PermissionsExt;
        Permissions::from_mode(permissions.mode() | 0o700)
    };
    permissions
}

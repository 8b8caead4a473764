//! A folder that lasts as long as a run.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::{fs, io};

use crate::id::Id;

/// Made when a tool first asks for it, and removed when the run and its last call have let it go.
#[derive(Debug)]
pub(crate) struct RunFolder {
    run: Id,
    parent: Option<PathBuf>,
    /// Spares the runs that never ask a visit to the file system.
    may_exist: AtomicBool,
    is_kept: AtomicBool,
}

impl RunFolder {
    /// Inside `parent`, or else in the temporary directory.
    pub(crate) fn new(run: Id, parent: Option<&Path>) -> Self {
        Self { run, parent: parent.map(Path::to_owned), may_exist: false.into(), is_kept: false.into() }
    }

    /// For a saved run, whose folder an earlier process may have made and a later one may need.
    pub(crate) fn keep(&self, is_kept: bool) {
        self.may_exist.store(true, Ordering::Relaxed);
        self.is_kept.store(is_kept, Ordering::Relaxed);
    }

    pub(super) fn make(&self) -> io::Result<PathBuf> {
        self.may_exist.store(true, Ordering::Relaxed);
        let path = self.path();
        private_folder(&path).map(|()| path)
    }

    pub(crate) fn remove(&self) -> io::Result<()> {
        remove(&self.path())
    }

    fn path(&self) -> PathBuf {
        self.parent.clone().unwrap_or_else(std::env::temp_dir).join(format!("agent-run-{}", self.run))
    }
}

impl Drop for RunFolder {
    fn drop(&mut self) {
        if !*self.may_exist.get_mut() || *self.is_kept.get_mut() {
            return;
        }
        let removal = Removal(self.path());
        // A host's runtime waits for the task when it shuts down. Nothing would after `wait`.
        if let Ok(runtime) = tokio::runtime::Handle::try_current()
            && !crate::blocking::is_waiting(&runtime)
            && is_large(&removal.0)
        {
            runtime.spawn_blocking(|| drop(removal));
        }
    }
}

/// Removes a folder when it is dropped, so also if a runtime shuts down before it has run the task.
struct Removal(PathBuf);

impl Drop for Removal {
    fn drop(&mut self) {
        if let Err(error) = remove(&self.0) {
            tracing::warn!(path = %self.0.display(), %error, "a run's folder could not be removed");
        }
    }
}

fn remove(path: &Path) -> io::Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}

/// Whether removing it would hold up the other tasks of a runtime.
fn is_large(path: &Path) -> bool {
    const MOST_BYTES: u64 = 16 << 20;
    const BYTES_FOR_AN_ENTRY: u64 = 64 << 10;
    let mut bytes = 0;
    let mut ahead = vec![path.to_owned()];
    while let Some(folder) = ahead.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            bytes += metadata.len().max(BYTES_FOR_AN_ENTRY);
            if bytes > MOST_BYTES {
                return true;
            }
            ahead.extend(metadata.is_dir().then(|| entry.path()));
        }
    }
    false
}

/// Makes a folder that only this user can enter, unless it exists.
pub(crate) fn private_folder(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

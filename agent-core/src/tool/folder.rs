//! A folder that lasts as long as a run.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::{fs, io};

use super::{Cancel, ToolError};
use crate::id::Id;

/// Made when a tool first asks for it, and removed when the run and its last call have let it go.
#[derive(Debug)]
pub(crate) struct RunFolder {
    run: Id,
    parent: Option<PathBuf>,
    /// Spares the runs that never ask a visit to the file system.
    may_exist: AtomicBool,
    is_kept: AtomicBool,
    mark: Option<Arc<FolderMark>>,
}

/// Tells the folder that has a saved run's files from one of the same name on another machine. It is in the
/// run's log, and in a file beside the folder.
#[derive(Debug)]
pub(crate) struct FolderMark {
    pub(crate) id: Id,
    /// Thrown once the folder is known to be here.
    pub(crate) made: Cancel,
    /// An earlier driver made the folder, so it must not be made again.
    is_recorded: bool,
    making: Mutex<()>,
}

impl RunFolder {
    /// Inside `parent`, or else in the temporary directory.
    pub(crate) fn new(run: Id, parent: Option<&Path>) -> Self {
        let parent = parent.map(Path::to_owned);
        Self { run, parent, may_exist: false.into(), is_kept: false.into(), mark: None }
    }

    /// The folder of a saved run, which is kept. `recorded` is the mark in its log, if that has one.
    pub(crate) fn saved(run: Id, parent: Option<&Path>, recorded: Option<Id>) -> (Self, Arc<FolderMark>) {
        let mark = Arc::new(FolderMark {
            id: recorded.unwrap_or_else(Id::random),
            made: Cancel::new(),
            is_recorded: recorded.is_some(),
            making: Mutex::default(),
        });
        let mut folder = Self::new(run, parent);
        folder.mark = Some(mark.clone());
        folder.keep(true);
        (folder, mark)
    }

    pub(crate) fn has_mark(&self, mark: Id) -> bool {
        let path = self.path();
        path.is_dir() && fs::read_to_string(mark_file(&path)).is_ok_and(|found| found == mark.to_string())
    }

    pub(crate) fn put_mark(&self, mark: Id) -> io::Result<()> {
        let file = mark_file(&self.path());
        // Others can write to the temporary directory, so a link that is already there is not followed.
        let _ = fs::remove_file(&file);
        io::Write::write_all(&mut fs::File::create_new(file)?, mark.to_string().as_bytes())
    }

    /// For a saved run, whose folder an earlier process may have made and a later one may need.
    pub(crate) fn keep(&self, is_kept: bool) {
        self.may_exist.store(true, Ordering::Relaxed);
        self.is_kept.store(is_kept, Ordering::Relaxed);
    }

    pub(super) fn make(&self) -> io::Result<PathBuf> {
        self.may_exist.store(true, Ordering::Relaxed);
        let path = self.path();
        let Some(mark) = self.mark.as_ref().filter(|mark| !mark.made.is_cancelled()) else {
            return private_folder(&path).map(|()| path);
        };
        let _making = mark.making.lock().unwrap_or_else(PoisonError::into_inner);
        if !mark.is_recorded {
            private_folder(&path)?;
            self.put_mark(mark.id)?;
        } else if !self.has_mark(mark.id) {
            let message = "The files of this run are not on this machine: its workspace folder is on another \
                replica, or has been removed.";
            return Err(io::Error::other(ToolError::not_available(message).with_retryable(false)));
        }
        mark.made.cancel();
        Ok(path)
    }

    pub(crate) fn remove(&self) -> io::Result<()> {
        remove(&self.path())
    }

    pub(crate) fn path(&self) -> PathBuf {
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

fn mark_file(folder: &Path) -> PathBuf {
    folder.with_extension("mark")
}

fn remove(path: &Path) -> io::Result<()> {
    let _ = fs::remove_file(mark_file(path));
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

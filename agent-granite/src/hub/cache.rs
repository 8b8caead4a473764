//! One repository in the cache, laid out as every Hugging Face client does it.
//!
//! ```text
//! models--OWNER--NAME/blobs/ETAG             the content
//! models--OWNER--NAME/snapshots/COMMIT/FILE  a link to it
//! models--OWNER--NAME/refs/REVISION          the commit that a branch or tag stood at
//! .locks/models--OWNER--NAME/ETAG.lock       held by whoever downloads the content
//! ```

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::failure::Failure;
use crate::source::{Repository, is_commit};

pub(super) struct Cache {
    folder: PathBuf,
    locks: PathBuf,
}

/// The place for one file's content, which no other process writes to while this lives.
pub(super) struct Blob {
    path: PathBuf,
    _lock: File,
}

impl Cache {
    pub(super) fn new(root: &Path, repository: &Repository) -> Self {
        let name = format!("models--{}--{}", repository.owner, repository.name);
        Self { folder: root.join(&name), locks: root.join(".locks").join(name) }
    }

    pub(super) fn snapshot(&self, commit: &str, file: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit).join(file)
    }

    /// The commit that `revision` stands for, if the cache has `file` of it.
    pub(super) fn commit_with(&self, revision: &str, file: &str) -> Option<String> {
        let commit = if is_commit(revision) {
            revision.to_owned()
        } else {
            fs::read_to_string(self.reference(revision)).ok()?.trim().to_owned()
        };
        (is_commit(&commit) && self.snapshot(&commit, file).is_file()).then_some(commit)
    }

    /// Waits for any process that is downloading the same content.
    pub(super) fn lock(&self, etag: &str) -> io::Result<Blob> {
        let lock = File::create(with_parent(self.locks.join(format!("{etag}.lock")))?)?;
        lock.lock()?;
        Ok(Blob { path: with_parent(self.folder.join("blobs").join(etag))?, _lock: lock })
    }

    pub(super) fn link(&self, blob: &Blob, commit: &str, file: &str) -> io::Result<()> {
        let link = with_parent(self.snapshot(commit, file))?;
        if link.is_file() {
            return Ok(());
        }
        // A link whose content was deleted may be in the way.
        let _ = fs::remove_file(&link);
        make_link(&blob.path, &link)
    }

    pub(super) fn remember(&self, revision: &str, commit: &str) -> io::Result<()> {
        if is_commit(revision) {
            return Ok(());
        }
        fs::write(with_parent(self.reference(revision))?, commit)
    }

    fn reference(&self, revision: &str) -> PathBuf {
        self.folder.join("refs").join(revision)
    }
}

impl Blob {
    pub(super) fn is_whole(&self, size: u64) -> bool {
        fs::metadata(&self.path).is_ok_and(|file| file.len() == size)
    }

    /// The content gets its name only once all of it is on the disk.
    pub(super) fn write(&self, fill: impl FnOnce(&mut File) -> Result<(), Failure>) -> Result<(), Failure> {
        let draft = self.path.with_added_extension("incomplete");
        let mut file = File::create(&draft)?;
        let written = fill(&mut file).and_then(|()| Ok(file.sync_all()?));
        drop(file);
        if written.is_err() {
            let _ = fs::remove_file(&draft);
            return written;
        }
        Ok(fs::rename(draft, &self.path)?)
    }
}

fn with_parent(path: PathBuf) -> io::Result<PathBuf> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(path)
}

/// Relative, so that the cache can be moved.
#[cfg(unix)]
fn make_link(blob: &Path, link: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(Path::new("../../blobs").join(blob.file_name().unwrap_or_default()), link)
}

/// On Windows a symbolic link takes a privilege.
#[cfg(not(unix))]
fn make_link(blob: &Path, link: &Path) -> io::Result<()> {
    fs::hard_link(blob, link)
}

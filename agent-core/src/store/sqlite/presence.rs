//! Tells whether the holder of a lock still lives, at once and without a clock.
//!
//! Each open store locks a file of its own. The system drops that lock however the process ends.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::id::Id;

pub(super) struct Presence {
    folder: PathBuf,
    id: String,
    _locked: File,
}

/// Where a store says which locks it has given back, while their rows are still there.
pub(super) struct Notices {
    folder: PathBuf,
    holder: String,
}

impl Notices {
    /// If this fails, other processes wait for the row to go.
    pub(super) fn post(&self, token: &str) {
        let _ = File::create(notice(&self.folder, &self.holder, token));
    }
}

fn notice(folder: &Path, holder: &str, token: &str) -> PathBuf {
    folder.join(format!("{holder}.{token}"))
}

impl Presence {
    /// No two may do this at once, or one could clear away a file that the other has yet to lock.
    pub(super) fn announce(folder: PathBuf) -> io::Result<Self> {
        fs::create_dir_all(&folder)?;
        let id = Id::random().to_string();
        let file = File::create_new(folder.join(&id))?;
        file.lock()?;
        let presence = Self { folder, id, _locked: file };
        for entry in fs::read_dir(&presence.folder)?.flatten() {
            if !presence.is_alive(&entry.path().file_stem().unwrap_or_default().to_string_lossy()) {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(presence)
    }

    pub(super) fn id(&self) -> &str {
        &self.id
    }

    pub(super) fn notices(&self) -> Notices {
        Notices { folder: self.folder.clone(), holder: self.id.clone() }
    }

    pub(super) fn has_left(&self, holder: &str, token: &str) -> bool {
        notice(&self.folder, holder, token).exists()
    }

    /// Takes down the notice about a lock whose row is gone.
    pub(super) fn forget(&self, token: &str) {
        let _ = fs::remove_file(notice(&self.folder, &self.id, token));
    }

    /// In doubt it is, since two drivers of one run are worse than none.
    pub(super) fn is_alive(&self, holder: &str) -> bool {
        match File::open(self.folder.join(holder)) {
            Ok(file) => file.try_lock_shared().is_err(),
            Err(error) => error.kind() != io::ErrorKind::NotFound,
        }
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.folder.join(&self.id));
    }
}

//! Tells whether the holder of a lock still lives, at once and without a clock.
//!
//! Each open store locks a file of its own. The system drops that lock however the process ends.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use crate::id::Id;

pub(super) struct Presence {
    folder: PathBuf,
    id: String,
    _locked: File,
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
            if !presence.is_alive(&entry.file_name().to_string_lossy()) {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(presence)
    }

    pub(super) fn id(&self) -> &str {
        &self.id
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

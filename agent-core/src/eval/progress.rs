//! The file beside the cases that lets an interrupted evaluation go on.
//!
//! It is a cache, and no stored format: a line is used only by the very program that wrote it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use super::trial::Trial;
use crate::id::digest;

pub(super) struct Progress {
    path: PathBuf,
    file: File,
    /// Stands for this build of the program, and for its tools as the model sees them.
    build: String,
    earlier: HashMap<String, Trial>,
}

impl Progress {
    /// Each `setup` has its own file, so that models can be evaluated side by side.
    pub(super) fn open(cases: &Path, setup: &str, declarations: &str) -> io::Result<Self> {
        // A tool's body, a hook or a setting can have changed only with the program.
        let program = fs::metadata(std::env::current_exe()?)?;
        let build = digest(&format!("{} {:?} {declarations}", program.len(), program.modified()?), 12);
        let path = cases.with_added_extension(format!("{}.progress", digest(setup, 8)));
        let mut file = File::options().read(true).append(true).create(true).open(&path)?;
        file.try_lock()?;
        let mut earlier = HashMap::new();
        for line in BufReader::new(&file).split(b'\n') {
            // A process that was killed can have left the start of a line.
            if let Ok((written_by, key, trial)) = serde_json::from_slice::<(String, String, Trial)>(&line?)
                && written_by == build
            {
                earlier.insert(key, trial);
            }
        }
        file.write_all(b"\n")?;
        Ok(Self { path, file, build, earlier })
    }

    pub(super) fn take(&mut self, key: &str) -> Option<Trial> {
        self.earlier.remove(key)
    }

    pub(super) fn keep(&mut self, key: &str, trial: &Trial) -> io::Result<()> {
        let line = serde_json::to_string(&(&self.build, key, trial))? + "\n";
        self.file.write_all(line.as_bytes())
    }

    /// Removes the file, so that the next evaluation asks the model afresh.
    pub(super) fn discard(self) -> io::Result<()> {
        drop(self.file);
        fs::remove_file(self.path)
    }
}

//! Goes through a folder in order of name, without following links.

use std::io;
use std::path::{Path, PathBuf};

use agent_core::{ToolContext, ToolError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Folder, cannot, or_dot};
use crate::support::still_wanted;

pub(crate) const MAX_DEPTH: usize = 64;
const MAX_LISTED: usize = 1000;

/// What a folder holds.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[non_exhaustive]
pub struct Listing {
    /// In order of name.
    pub entries: Vec<Entry>,
    /// What was left out, and why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// One thing in a folder.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[non_exhaustive]
pub struct Entry {
    /// From the working folder.
    pub path: String,
    /// What it is.
    pub kind: Kind,
    /// The size of a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<u64>,
}

/// The kinds of entry.
#[derive(Clone, Copy, Debug, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    File,
    Folder,
    Link,
    Other,
}

/// Yields the entries below a folder. A folder's own follow only if it is [entered](Self::enter).
pub(crate) struct Walk<'a> {
    folder: &'a Folder,
    ahead: Vec<(PathBuf, Kind)>,
    unread: Vec<String>,
}

impl<'a> Walk<'a> {
    /// The walk from a file yields that file.
    pub(crate) fn new(folder: &'a Folder, start: &Path) -> io::Result<Self> {
        let mut walk = Self { folder, ahead: Vec::new(), unread: Vec::new() };
        if folder.dir.metadata(or_dot(start))?.is_file() {
            walk.ahead.push((start.to_owned(), Kind::File));
        } else {
            walk.read(start)?;
        }
        Ok(walk)
    }

    pub(crate) fn enter(&mut self, path: &Path) {
        if path.iter().count() > MAX_DEPTH {
            self.pass_over(path, &io::Error::other(format!("it is over {MAX_DEPTH} levels deep")));
        } else if let Err(error) = self.read(path) {
            self.pass_over(path, &error);
        }
    }

    pub(crate) fn pass_over(&mut self, path: &Path, why: &io::Error) {
        self.unread.push(format!("Skipped {}: {why}.", spelt(path)));
    }

    /// What could not be read.
    pub(crate) fn notes(mut self) -> Vec<String> {
        const SHOWN: usize = 20;
        if let more @ 1.. = self.unread.len().saturating_sub(SHOWN) {
            self.unread.truncate(SHOWN);
            self.unread.push(format!("Skipped {more} more."));
        }
        self.unread
    }

    fn read(&mut self, path: &Path) -> io::Result<()> {
        let mut entries = Vec::new();
        for entry in self.folder.dir.read_dir(or_dot(path))? {
            let entry = entry?;
            let kind = match entry.file_type()? {
                kind if kind.is_file() => Kind::File,
                kind if kind.is_dir() => Kind::Folder,
                kind if kind.is_symlink() => Kind::Link,
                _ => Kind::Other,
            };
            entries.push((path.join(entry.file_name()), kind));
        }
        entries.sort_unstable_by(|a, b| b.0.cmp(&a.0));
        self.ahead.append(&mut entries);
        Ok(())
    }
}

impl Iterator for Walk<'_> {
    type Item = (PathBuf, Kind);

    fn next(&mut self) -> Option<Self::Item> {
        self.ahead.pop()
    }
}

impl Folder {
    pub(crate) fn list(
        &self,
        ctx: &ToolContext,
        path: &str,
        recursive: bool,
        mut keep: impl FnMut(&Path, Kind) -> bool,
    ) -> Result<Listing, ToolError> {
        let mut walk = Walk::new(self, &self.resolve(path)?).map_err(cannot("list", path))?;
        let mut listing = Listing::default();
        while let Some((path, kind)) = walk.next() {
            still_wanted(ctx)?;
            if !keep(&path, kind) {
                continue;
            }
            if listing.entries.len() == MAX_LISTED {
                listing.notes.push(format!("Cut at {MAX_LISTED} entries."));
                break;
            }
            if recursive && kind == Kind::Folder {
                walk.enter(&path);
            }
            let size = || self.dir.metadata(&path).ok().map(|file| file.len());
            let bytes = (kind == Kind::File).then(size).flatten();
            listing.entries.push(Entry { path: spelt(&path), kind, bytes });
        }
        listing.notes.extend(walk.notes());
        Ok(listing)
    }
}

/// A path as a model reads it, with `/` on every platform.
pub(crate) fn spelt(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

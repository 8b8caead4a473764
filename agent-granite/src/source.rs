//! Where a checkpoint's files come from.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::{Error, ErrorKind};

const DEFAULT: &str = "ibm-granite/granite-4.0-350m@bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2";

/// A checkpoint. It displays as the model's name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source(pub(crate) Place);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Place {
    Hub(Repository),
    Folder(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Repository {
    pub(crate) owner: String,
    pub(crate) name: String,
    pub(crate) revision: String,
}

impl Source {
    /// Reads what follows `local/` in a model string.
    pub fn parse(rest: Option<&str>) -> Result<Self, Error> {
        let rest = rest.unwrap_or(DEFAULT);
        let path = Path::new(rest);
        let place = if path.is_absolute() || path.starts_with(".") || path.starts_with("..") {
            // Resolved now, because the working directory can change before the first request.
            std::path::absolute(path).ok().map(Place::Folder)
        } else {
            Repository::parse(rest).map(Place::Hub)
        };
        place.map(Self).ok_or_else(|| {
            let message = format!(
                "unknown model {:?}: write local, local/OWNER/NAME[@REVISION] for a Hugging Face \
                 repository, or local/./DIR or local//ABSOLUTE/DIR for a folder",
                format!("local/{rest}")
            );
            Error::new(ErrorKind::Configuration, message)
        })
    }
}

impl Repository {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (id, revision) = text.split_once('@').unwrap_or((text, "main"));
        let (owner, name) = id.split_once('/')?;
        let valid = [owner, name].into_iter().chain(revision.split('/')).all(is_segment);
        valid.then(|| Self { owner: owner.into(), name: name.into(), revision: revision.into() })
    }
}

/// Whether `text` is safe as one segment of a URL, and of a path in the cache.
pub(crate) fn is_segment(text: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('.')
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

pub(crate) fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Place::Hub(repository) => repository.fmt(f),
            Place::Folder(folder) => folder.display().fmt(f),
        }
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

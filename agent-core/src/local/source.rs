//! Where a checkpoint's files come from.

use std::fmt;
use std::path::{Path, PathBuf};

use crate::model::{ModelError, ModelErrorKind};

const DEFAULT: &str = "ibm-granite/granite-4.0-350m@bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    Hub(Repository),
    Folder(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Repository {
    pub(super) owner: String,
    pub(super) name: String,
    pub(super) revision: String,
}

impl Source {
    /// Reads what follows `local/` in a model string.
    pub(super) fn parse(rest: Option<&str>) -> Result<Self, ModelError> {
        let rest = rest.unwrap_or(DEFAULT);
        let path = Path::new(rest);
        let source = if path.is_absolute() || path.starts_with(".") || path.starts_with("..") {
            // Resolved now, because the working directory can change before the first request.
            std::path::absolute(path).ok().map(Self::Folder)
        } else {
            Repository::parse(rest).map(Self::Hub)
        };
        source.ok_or_else(|| {
            let message = format!(
                "unknown model {:?}: write local, local/OWNER/NAME[@REVISION] for a Hugging Face \
                 repository, or local/./DIR or local//ABSOLUTE/DIR for a folder",
                format!("local/{rest}")
            );
            ModelError::new(ModelErrorKind::Configuration, message)
        })
    }
}

impl Repository {
    fn parse(text: &str) -> Option<Self> {
        let (id, revision) = text.split_once('@').unwrap_or((text, "main"));
        let (owner, name) = id.split_once('/')?;
        // Each of these becomes a segment of a URL and of a path in the cache.
        let is_segment = |segment: &str| {
            !segment.is_empty()
                && !segment.starts_with('.')
                && segment.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        };
        let valid = [owner, name].into_iter().chain(revision.split('/')).all(is_segment);
        valid.then(|| Self { owner: owner.into(), name: name.into(), revision: revision.into() })
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hub(repository) => repository.fmt(f),
            Self::Folder(folder) => folder.display().fmt(f),
        }
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

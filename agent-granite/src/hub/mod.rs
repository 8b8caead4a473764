//! Files from the Hugging Face cache, downloaded when they are missing.
//!
//! The `hf-hub` crate would do this, but it cannot be built without Xet, which is a hundred crates.

mod cache;
mod client;
mod failure;
mod progress;
mod settings;

use std::path::PathBuf;

use self::cache::Cache;
use self::client::Client;
use self::failure::Failure;
use self::settings::Settings;
use crate::source::Repository;
use crate::{Error, ErrorKind};

/// Fetches the files of one repository, all from the same commit. It blocks.
pub(crate) struct Hub {
    repository: Repository,
    settings: Settings,
    cache: Cache,
}

/// The paths of whole copies of `files`, which are at the top of `OWNER/NAME[@REVISION]`. It blocks.
pub fn download<const N: usize>(repository: &str, files: [&str; N]) -> Result<[PathBuf; N], Error> {
    let Some(repository) = Repository::parse(repository) else {
        let message = format!("{repository:?} is not of the form OWNER/NAME[@REVISION]");
        return Err(Error::new(ErrorKind::Configuration, message));
    };
    let mut hub = Hub::new(repository)?;
    let mut paths = files.map(|_| PathBuf::new());
    for (path, file) in paths.iter_mut().zip(files) {
        *path = hub.fetch(file)?;
    }
    Ok(paths)
}

impl Hub {
    pub(crate) fn new(repository: Repository) -> Result<Self, Error> {
        let settings = Settings::from_environment()?;
        let cache = Cache::new(&settings.cache, &repository);
        Ok(Self { repository, settings, cache })
    }

    /// The path of a whole copy of `file`. The Hub is not contacted when the cache has one.
    pub(crate) fn fetch(&mut self, file: &str) -> Result<PathBuf, Error> {
        let commit = match self.cache.commit_with(&self.repository.revision, file) {
            Some(commit) => Ok(commit),
            None if self.settings.is_offline => Err(Failure::Offline),
            None => self.download(file),
        };
        let commit =
            commit.map_err(|failure| failure.explain(file, &self.repository, &self.settings.cache))?;
        let path = self.cache.snapshot(&commit, file);
        // A branch can move between two files.
        self.repository.revision = commit;
        Ok(path)
    }

    /// Gives the commit whose snapshot now has the file.
    fn download(&self, file: &str) -> Result<String, Failure> {
        let client = Client::new(&self.settings, &self.repository)?;
        let metadata = client.metadata(&self.repository.revision, file)?;
        let blob = self.cache.lock(&metadata.etag)?;
        if !blob.is_whole(metadata.size) {
            let label = format!("{}/{file}", self.repository.name);
            let body = client.body(&metadata.commit, file)?;
            blob.write(|draft| progress::copy(label, body, metadata.size, draft))?;
        }
        self.cache.link(&blob, &metadata.commit, file)?;
        self.cache.remember(&self.repository.revision, &metadata.commit)?;
        Ok(metadata.commit)
    }
}

//! Files from the Hugging Face cache, downloaded when they are missing.

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::Duration;

use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClient, HFError};
use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};
use tokio::runtime::Runtime;

use super::source::Repository;
use super::{failed, first_line};
use crate::model::{ModelError, ModelErrorKind};

const DEFAULT_PATIENCE: Duration = Duration::from_secs(60);

/// Fetches the files of one repository, all from the same commit. It blocks.
pub(super) struct Hub {
    repository: Repository,
    client: HFClient,
    // hf-hub's blocking client has no timeout and cannot be interrupted; a future can be dropped.
    runtime: Runtime,
}

impl Hub {
    pub(super) fn new(repository: Repository) -> Result<Self, ModelError> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
        let client = HFClient::new().map_err(|error| {
            let message = format!("cannot set up the Hub client ({}): check HF_ENDPOINT", root_cause(&error));
            ModelError::new(ModelErrorKind::Configuration, message)
        })?;
        Ok(Self { repository, client, runtime })
    }

    /// The path of a whole copy of `file`. The Hub is not contacted when the cache has one.
    pub(super) fn fetch(&mut self, file: &str) -> Result<PathBuf, ModelError> {
        let path = self.runtime.block_on(self.find_or_download(file)).map_err(|e| self.explain(file, &e))?;
        // A branch can move between two files. The snapshot's folder is named after its commit.
        if let Some(commit) = path.parent().and_then(Path::file_name) {
            self.repository.revision = commit.to_string_lossy().into_owned();
        }
        Ok(path)
    }

    async fn find_or_download(&self, file: &str) -> Result<PathBuf, HFError> {
        let Repository { owner, name, revision } = &self.repository;
        let remote = self.client.model(owner, name);
        let request = || remote.download_file().filename(file).revision(revision);
        let cached = request().local_files_only(true).send().await;
        if cached.is_ok() || is_offline() {
            return cached;
        }

        let _turn = self.wait_for_other_processes()?;
        if let Ok(path) = request().local_files_only(true).send().await {
            return Ok(path);
        }
        let bar = ProgressBar::no_length().with_style(bar_style()).with_message(format!("{name}/{file}"));
        let outcome = unless_stalled(request().progress(Meter(bar.clone())).send(), &bar).await;
        let announced = bar.length();
        bar.finish_and_clear();
        keep_if_whole(outcome?, announced)
    }

    /// hf-hub's own lock gives up after ten seconds, and whoever gets it next downloads the file again.
    fn wait_for_other_processes(&self) -> io::Result<File> {
        let Repository { owner, name, .. } = &self.repository;
        let folder = self.client.cache_dir().join(".locks").join(format!("models--{owner}--{name}"));
        fs::create_dir_all(&folder)?;
        let lock = File::create(folder.join("agent-core.lock"))?;
        lock.lock()?;
        Ok(lock)
    }

    fn explain(&self, file: &str, error: &HFError) -> ModelError {
        use ModelErrorKind::{Authentication, Configuration, Unavailable};

        let cache = self.client.cache_dir();
        let retry = |cause: String| {
            let advice = "check the network and HF_ENDPOINT and try again, or name a folder with local/./DIR";
            (Unavailable, format!("{cause}; {advice}"))
        };
        let (kind, reason) = match error {
            HFError::LocalEntryNotFound { .. } => {
                (Configuration, format!("it is not in {cache:?}; run once without HF_HUB_OFFLINE"))
            }
            HFError::EntryNotFound { .. }
            | HFError::RepoNotFound { .. }
            | HFError::RevisionNotFound { .. } => {
                (Configuration, "there is no such file; check the repository's name and revision".into())
            }
            // The Hub also answers 401 for a repository that does not exist.
            HFError::AuthRequired { .. } | HFError::Forbidden { .. } => (
                Authentication,
                "access was refused; check the name, and set HF_TOKEN if it is private".into(),
            ),
            HFError::Io(error) => {
                (Configuration, format!("cannot write to {cache:?} ({error}); free space or set HF_HOME"))
            }
            HFError::Http { context } | HFError::RateLimited { context, .. } => {
                retry(format!("the Hub answered {}", context.status))
            }
            HFError::MalformedResponse { what, .. } => retry(format!("the answer is not a Hub's ({what})")),
            other => retry(root_cause(other)),
        };
        ModelError::new(kind, format!("cannot download {file} of {}: {reason}", self.repository))
    }
}

/// hf-hub does not read this variable. The values are those of the Python client.
fn is_offline() -> bool {
    std::env::var("HF_HUB_OFFLINE")
        .is_ok_and(|value| ["1", "on", "yes", "true"].contains(&value.to_ascii_lowercase().as_str()))
}

async fn unless_stalled(
    download: impl Future<Output = Result<PathBuf, HFError>>,
    bar: &ProgressBar,
) -> Result<PathBuf, HFError> {
    let seconds = std::env::var("HF_HUB_DOWNLOAD_TIMEOUT").ok().and_then(|value| value.parse().ok());
    let patience = seconds.map_or(DEFAULT_PATIENCE, Duration::from_secs);
    let mut download = pin!(download);
    loop {
        let before = bar.position();
        match tokio::time::timeout(patience, &mut download).await {
            Ok(outcome) => return outcome,
            Err(_) if bar.position() != before => {}
            Err(_) => return Err(HFError::Other(format!("nothing arrived for {patience:?}"))),
        }
    }
}

/// hf-hub looks at neither the status nor the length of a file's body, so it caches an error page,
/// or a body that ended with its connection, as the file.
fn keep_if_whole(path: PathBuf, announced: Option<u64>) -> Result<PathBuf, HFError> {
    let received = fs::metadata(&path)?.len();
    let Some(announced) = announced.filter(|&announced| announced != received) else { return Ok(path) };
    let blob = fs::canonicalize(&path)?;
    fs::remove_file(&path)?;
    if blob.exists() {
        fs::remove_file(blob)?;
    }
    Err(HFError::Other(format!("{received} bytes arrived instead of {announced}")))
}

/// The outer errors say little, and quote URLs, which can be signed.
fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    first_line(error)
}

fn bar_style() -> ProgressStyle {
    ProgressStyle::with_template("Downloading {msg} {wide_bar} {decimal_bytes}/{decimal_total_bytes} {eta}")
        .unwrap_or_else(|_| ProgressStyle::default_bar())
}

struct Meter(ProgressBar);

impl ProgressHandler for Meter {
    fn on_progress(&self, event: &ProgressEvent) {
        let (Self(bar), ProgressEvent::Download(event)) = (self, event) else { return };
        match event {
            // Zero stands for an unknown size.
            &DownloadEvent::Start { total_bytes, .. } if total_bytes > 0 => {
                bar.set_length(total_bytes);
                if bar.is_hidden() {
                    // No bar is drawn into a log, which should still explain the wait.
                    let _ = writeln!(
                        io::stderr(),
                        "Downloading {} ({})",
                        bar.message(),
                        DecimalBytes(total_bytes)
                    );
                }
            }
            DownloadEvent::Progress { files } => {
                bar.set_position(
                    files.iter().map(|file| file.bytes_completed).fold(bar.position(), u64::max),
                );
            }
            DownloadEvent::AggregateProgress { bytes_completed, .. } => bar.set_position(*bytes_completed),
            _ => {}
        }
    }
}

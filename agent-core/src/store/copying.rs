//! Copies one store into another.

use std::path::Path;
use std::{fs, io};

use super::due::{AT_ONCE, may_be_due};
use super::format::{self, RunEntry};
use super::locks::holding;
use super::runs::id_in;
use super::{LogSummary, Store, StoreError, StoreErrorKind};
use crate::id::Id;
use crate::tool::{RunFolder, private_folder};

/// Copies all that is in `from` into `to`: the runs and conversations of every owner with their times, the
/// files of the runs, and Temporal's payloads. Gives the number of logs that `to` lacked. Nothing is erased.
///
/// A copy that was cut short can be repeated.
///
/// # Errors
///
/// - `Unreadable` if a log of `from` is damaged, and `Refused` if `to` has other records under the same key.
///   Both are found before anything is written.
/// - `Busy` if a log of either store is in use, or `from` changes during the copy.
/// - `Io` if a store fails, or the files of a run cannot be copied.
pub async fn copy(from: &dyn Store, to: &dyn Store) -> Result<usize, StoreError> {
    let logs = in_order(from).await?;
    for log in &logs {
        missing(from, to, log).await.map_err(|error| error.about(&log.key))?;
    }
    let mut copied = 0;
    for log in &logs {
        let source = from.lock(&log.key).await.map_err(|error| error.about(&log.key))?;
        let was_missing = holding(&*source, copy_log(from, to, log)).await;
        copied += usize::from(was_missing.map_err(|error| error.about(&log.key))?);
    }
    if in_order(from).await? != logs {
        let message = "the store changed while it was being copied: stop whatever uses it, and copy it again";
        return Err(StoreError::new(StoreErrorKind::Busy, message));
    }
    Ok(copied)
}

/// The runs come last, so that a worker never finds one without its history.
async fn in_order(store: &dyn Store) -> Result<Vec<LogSummary>, StoreError> {
    let mut logs = store.list("").await?;
    logs.sort_unstable_by(|a, b| (run_of(a).is_some(), &a.key).cmp(&(run_of(b).is_some(), &b.key)));
    Ok(logs)
}

fn run_of(log: &LogSummary) -> Option<Id> {
    id_in(log.key.strip_prefix("run/")?).parse().ok()
}

/// The records that `to` lacks, and the mark of the run's folder if that is here.
async fn missing(
    from: &dyn Store,
    to: &dyn Store,
    log: &LogSummary,
) -> Result<(Vec<String>, Option<Id>), StoreError> {
    let mut records = from.read(&log.key).await?;
    let mark = match run_of(log).filter(|_| !records.is_empty()) {
        Some(run) => mark_folder(run, &RunFolder::new(run, from.folder()), &mut records)?,
        None => None,
    };
    let present = to.read(&log.key).await?;
    if records.iter().zip(&present).any(|(record, present)| record != present) {
        let message = "the store to copy into has other records under this key: delete one of the two, or copy into an empty store";
        return Err(StoreError::refused(message));
    }
    Ok((records.split_off(present.len().min(records.len())), mark))
}

/// A run from before folders had marks gets one, or another machine would hand it an empty folder.
fn mark_folder(run: Id, folder: &RunFolder, records: &mut Vec<String>) -> Result<Option<Id>, StoreError> {
    if !folder.path().is_dir() {
        return Ok(None);
    }
    let recorded = records.iter().find_map(|record| match format::parse(record).ok()?.entry {
        RunEntry::Folder { mark } => Some(mark),
        _ => None,
    });
    if let Some(mark) = recorded {
        return Ok(folder.has_mark(mark).then_some(mark));
    }
    // The run's own id, so that a second copy comes to the same records.
    records.insert(1, format::text_of(run, RunEntry::Folder { mark: run })?);
    Ok(Some(run))
}

async fn copy_log(from: &dyn Store, to: &dyn Store, log: &LogSummary) -> Result<bool, StoreError> {
    let target = to.lock(&log.key).await?;
    holding(&*target, async {
        let (records, mark) = missing(from, to, log).await?;
        if records.is_empty() {
            return Ok(false);
        }
        if let Some((run, mark)) = run_of(log).zip(mark) {
            copy_folder(&RunFolder::new(run, from.folder()), &RunFolder::new(run, to.folder()), mark)
                .map_err(|error| {
                    StoreError::new(StoreErrorKind::Io, format!("its files cannot be copied: {error}"))
                })?;
        }
        target.set_due(AT_ONCE.filter(|_| run_of(log).is_some() && may_be_due(log)));
        target.restore(records, log.updated_at).await.map(|()| true)
    })
    .await
}

fn copy_folder(from: &RunFolder, to: &RunFolder, mark: Id) -> io::Result<()> {
    let source = fs::canonicalize(from.path())?;
    if fs::canonicalize(to.path()).ok().as_ref() != Some(&source) {
        to.remove()?;
        copy_tree(&source, &to.path())?;
    }
    to.put_mark(mark)
}

/// A link is copied as a link, since a model's code may have made it. Pipes and sockets hold nothing to copy.
fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    private_folder(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let kind = entry.file_type()?;
        let target = to.join(entry.file_name());
        if kind.is_dir() {
            copy_tree(&entry.path(), &target)?;
        } else if kind.is_file() {
            fs::copy(entry.path(), target)?;
        } else if kind.is_symlink() {
            #[cfg(unix)]
            std::os::unix::fs::symlink(fs::read_link(entry.path())?, target)?;
            #[cfg(not(unix))]
            return Err(io::Error::other(format!("{} is a link", entry.path().display())));
        }
    }
    Ok(())
}

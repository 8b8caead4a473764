//! Compares a catalog with the snapshot in a file, and saves it there.

use std::io::ErrorKind;
use std::path::Path;

use super::Snapshot;
use super::report::Report;
use crate::{Catalog, files};

const UPDATE_VARIABLE: &str = "AGENT_UPDATE_SNAPSHOT";

/// Why a snapshot cannot be read or saved.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", agent_text::terminal::one_line(.0, 2000))]
pub struct SnapshotError(String);

agent_text::debug_as_display!(SnapshotError);

impl SnapshotError {
    pub(super) fn new(message: String) -> Self {
        Self(message)
    }

    fn about(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self(format!("{}: {cause}", path.display()))
    }
}

/// How `catalog` differs from the snapshot at `path`, which has to exist.
///
/// # Errors
///
/// If the file is missing, blank, unreadable or larger than 64 MiB, or is not a snapshot that this release
/// can read. A breaking change is not an error: see [`Report::is_breaking`].
pub fn check(catalog: &Catalog, path: impl AsRef<Path>) -> Result<Report, SnapshotError> {
    let path = path.as_ref();
    let advice = format!(
        "no snapshot is saved here: save one with `check FILE --update`, or in a test with {UPDATE_VARIABLE}=1"
    );
    let saved = read(path)?.ok_or_else(|| SnapshotError::about(path, advice))?;
    Ok(catalog.snapshot().changes_since(&saved))
}

/// Saves the snapshot of `catalog` at `path`, and returns how it differs from the one it replaces.
///
/// # Errors
///
/// If the file cannot be read or written, or holds anything but a snapshot that this release can read. It is
/// then left as it is. A missing or blank file is not an error.
pub fn update(catalog: &Catalog, path: impl AsRef<Path>) -> Result<Report, SnapshotError> {
    let path = path.as_ref();
    let saved = read(path)?;
    let current = catalog.snapshot();
    let is_new = saved.is_none();
    let report = current.changes_since(&saved.unwrap_or_default());
    if is_new || !report.changes().is_empty() {
        files::replace(path, &current.to_string())
            .map_err(|error| SnapshotError::about(path, format!("cannot save the snapshot: {error}")))?;
    }
    Ok(report)
}

/// Fails a test if `catalog` would break a caller of the snapshot at `path`, and prints any other
/// changes. With `AGENT_UPDATE_SNAPSHOT=1` it saves the snapshot instead.
///
/// # Panics
///
/// On a breaking change, and when the file is missing or is not a snapshot.
#[track_caller]
pub fn assert_compatible(catalog: &Catalog, path: impl AsRef<Path>) {
    let path = path.as_ref();
    let updates = std::env::var_os(UPDATE_VARIABLE).is_some_and(|value| value == "1");
    match if updates { update(catalog, path) } else { check(catalog, path) } {
        Err(error) => panic!("{error}"),
        Ok(report) if report.is_breaking() && !updates => panic!(
            "the catalog would break callers of {}:\n{report}\nTo accept that, run again with {UPDATE_VARIABLE}=1.",
            path.display()
        ),
        Ok(report) => eprintln!("{}:\n{report}", path.display()),
    }
}

/// `None` if the file is missing or blank.
fn read(path: &Path) -> Result<Option<Snapshot>, SnapshotError> {
    let text = match files::read_text(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => {
            read.map_err(|error| SnapshotError::about(path, format!("cannot read the snapshot: {error}")))?
        }
    };
    if text.trim_start_matches('\u{feff}').trim().is_empty() {
        return Ok(None);
    }
    text.parse().map(Some).map_err(|error| SnapshotError::about(path, error))
}

//! Runs and conversations that outlive their process.
//!
//! [`Runs`] is what a program uses. Under it is a [`Store`], which only keeps logs of text: one in
//! memory, one in SQLite behind the `sqlite` feature, one in Postgres from `agent-postgres`, or your own.

mod cache;
mod changes;
mod conversation_log;
mod conversations;
mod copying;
mod decisions;
mod deleting;
mod due;
mod error;
mod format;
mod journal;
mod locks;
mod memory;
mod opening;
mod patience;
mod runs;
mod shared_history;
#[cfg(feature = "sqlite")]
mod sqlite;
mod worker;

use std::future::{pending, ready};
use std::path::Path;
use std::time::SystemTime;

pub use self::conversations::{ConversationPage, ConversationSummary};
pub use self::copying::copy;
pub use self::error::{StoreError, StoreErrorKind};
pub(crate) use self::format::Setup;
#[cfg(all(test, feature = "sqlite", feature = "_remote"))]
pub(crate) use self::format::{ConversationEntry, Record, RunEntry, SegmentEntry};
pub(crate) use self::journal::Journal;
pub use self::memory::MemoryStore;
pub(crate) use self::opening::Opened;
pub(crate) use self::patience::Patience;
pub use self::runs::{RunSummary, Runs};
#[cfg(feature = "sqlite")]
pub use self::sqlite::SqliteStore;
pub use self::worker::{DueRun, Worker};
use crate::BoxFuture;

/// Keeps logs of records by key. It need not understand either.
///
/// [`check_store`](crate::testing::check_store) tests an implementation.
///
/// ```
/// use agent_core::store::{MemoryStore, Store, StoreErrorKind};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let store = MemoryStore::new();
/// let log = store.lock("notes").await?;
/// log.append("first".into()).await?;
///
/// // Anyone can read a log, but only one at a time can lock it.
/// assert_eq!(store.read("notes").await?, ["first"]);
/// assert!(store.lock("notes").await.is_err_and(|error| error.kind() == StoreErrorKind::Busy));
/// log.release().await;
/// # Ok(()) }
/// ```
pub trait Store: Send + Sync + 'static {
    /// Takes the sole right to append to `key`, until the log is released or dropped. The lock of a process
    /// that has died has to come free, either at once or when a lease runs out.
    ///
    /// # Errors
    ///
    /// [`StoreErrorKind::Busy`] while anyone else has the lock, and [`StoreErrorKind::Io`] if the database
    /// fails.
    fn lock<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Box<dyn Log>, StoreError>>;

    /// The records of `key` in order, and none if it is unknown.
    ///
    /// # Errors
    ///
    /// [`StoreErrorKind::Io`] if the database fails, and [`StoreErrorKind::Unreadable`] if it finds what it
    /// holds damaged.
    fn read<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Vec<String>, StoreError>>;

    /// The same without the first `skipped`. A turn of a conversation reads only the latest records, so a
    /// store that can skip should. By default all are read.
    ///
    /// # Errors
    ///
    /// The same as [`read`](Self::read).
    fn read_from<'a>(
        &'a self,
        key: &'a str,
        skipped: usize,
    ) -> BoxFuture<'a, Result<Vec<String>, StoreError>> {
        Box::pin(async move { Ok(self.read(key).await?.into_iter().skip(skipped).collect()) })
    }

    /// Every log that has records and whose key starts with `prefix`.
    ///
    /// # Errors
    ///
    /// [`StoreErrorKind::Io`] if the database fails, and [`StoreErrorKind::Unreadable`] if it finds what it
    /// holds damaged.
    fn list<'a>(&'a self, prefix: &'a str) -> BoxFuture<'a, Result<Vec<LogSummary>, StoreError>>;

    /// At most `limit` of those logs, in descending order of time and then of key. `after` is the time and the key
    /// of the last one on the page before. By default all are listed, and the page is taken from them.
    ///
    /// # Errors
    ///
    /// The same as [`list`](Self::list).
    fn list_page<'a>(
        &'a self,
        prefix: &'a str,
        after: Option<(SystemTime, &'a str)>,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<LogSummary>, StoreError>> {
        Box::pin(async move {
            let mut logs = self.list(prefix).await?;
            logs.retain(|log| after.is_none_or(|after| (log.updated_at, log.key()) < after));
            logs.sort_unstable_by(|a, b| (b.updated_at, &b.key).cmp(&(a.updated_at, &a.key)));
            logs.truncate(limit);
            Ok(logs)
        })
    }

    /// At most `limit` logs that nobody has locked, whose key starts with `prefix`, and that are
    /// [due](Log::set_due) at `now`, the earliest first. The default is `None`, which says that the store does not
    /// keep those times. A [`Worker`] then lists every run each time that it looks.
    ///
    /// # Errors
    ///
    /// The same as [`list`](Self::list).
    fn due<'a>(
        &'a self,
        _prefix: &'a str,
        _now: SystemTime,
        _limit: usize,
    ) -> BoxFuture<'a, Result<Option<Vec<LogSummary>>, StoreError>> {
        Box::pin(ready(Ok(None)))
    }

    /// Makes [`Log::signalled`] end for whoever has locked `key`, and says whether anyone has. The signal ends
    /// when the lock is given back. By default nobody is told, so a run that is being driven cannot be
    /// [cancelled](Runs::cancel).
    ///
    /// # Errors
    ///
    /// [`StoreErrorKind::Io`] if the database fails. A key that nobody has locked is not an error.
    fn signal<'a>(&'a self, _key: &'a str) -> BoxFuture<'a, Result<bool, StoreError>> {
        Box::pin(ready(Ok(false)))
    }

    /// Erases these logs, which the caller has locked, and as much of their text as the database allows.
    ///
    /// # Errors
    ///
    /// [`StoreErrorKind::Busy`] if one of the locks has been lost, and [`StoreErrorKind::Io`] if the database
    /// fails.
    fn delete<'a>(&'a self, keys: &'a [String]) -> BoxFuture<'a, Result<(), StoreError>>;

    /// Where runs keep their files while they are suspended. By default, in the temporary directory.
    fn folder(&self) -> Option<&Path> {
        None
    }
}

/// One locked log of a [`Store`].
pub trait Log: Send + Sync {
    /// Adds a record whole or not at all, and returns once it would survive a crash.
    ///
    /// # Errors
    ///
    /// [`StoreErrorKind::Io`] if the record cannot be written. Once the lock has been [lost](Self::lost),
    /// every call fails, with [`StoreErrorKind::Busy`] or with the cause of the loss.
    fn append(&self, record: String) -> BoxFuture<'_, Result<(), StoreError>>;

    /// Adds the records of a log that is being [copied](copy), and whose last one was written at `updated_at`.
    /// By default they are appended one by one, and so get the present time.
    ///
    /// # Errors
    ///
    /// The same as [`append`](Self::append).
    fn restore(
        &self,
        records: Vec<String>,
        _updated_at: SystemTime,
    ) -> BoxFuture<'_, Result<(), StoreError>> {
        Box::pin(async move {
            for record in records {
                self.append(record).await?;
            }
            Ok(())
        })
    }

    /// Says from when [`Store::due`] is to list this log, or with `None` that it is not to. The time is stored
    /// together with the next record, or else when the lock is given back. A log keeps it until it is set again.
    fn set_due(&self, _at: Option<SystemTime>) {}

    /// Ends when the lock has been [signalled](Store::signal).
    fn signalled(&self) -> BoxFuture<'static, ()> {
        Box::pin(pending())
    }

    /// Ends, with the cause, once someone else may have the lock, as when a lease has run out. From then on
    /// every `append` has to fail. By default a lock is never lost.
    fn lost(&self) -> BoxFuture<'static, StoreError> {
        Box::pin(pending())
    }

    /// Gives the lock back, where that takes time. The log is dropped next. A run that is itself dropped cannot
    /// wait for this, so dropping the log has to free the lock too, without blocking.
    fn release(&self) -> BoxFuture<'_, ()> {
        Box::pin(ready(()))
    }
}

/// One log, as [`Store::list`] gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogSummary {
    pub(crate) key: String,
    updated_at: SystemTime,
    last_record: String,
}

impl LogSummary {
    /// A log's key, when its last record was added, and that record.
    pub fn new(key: String, updated_at: SystemTime, last_record: String) -> Self {
        Self { key, updated_at, last_record }
    }

    /// The log's key.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// When its last record was added.
    pub fn updated_at(&self) -> SystemTime {
        self.updated_at
    }

    /// Its last record.
    pub fn last_record(&self) -> &str {
        &self.last_record
    }
}

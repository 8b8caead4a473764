//! Runs and conversations that outlive their process.
//!
//! [`Runs`] is what a program uses. Under it is a [`Store`], which only keeps logs of text: one in
//! memory, one in SQLite behind the `sqlite` feature, or your own.

mod cache;
mod changes;
mod conversation_log;
mod conversations;
mod decisions;
mod deleting;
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

use std::path::Path;
use std::time::SystemTime;

pub use self::conversations::{ConversationPage, ConversationSummary};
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
use crate::BoxFuture;

/// Keeps logs of records by key. It need not understand either.
pub trait Store: Send + Sync + 'static {
    /// Takes the sole right to append to `key`, until the log is released or dropped, or its process dies. Fails
    /// with [`StoreErrorKind::Busy`] while anyone else has it.
    fn lock<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Box<dyn Log>, StoreError>>;

    /// The records of `key` in order, and none if it is unknown.
    fn read<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Vec<String>, StoreError>>;

    /// The same without the first `skipped`. A turn of a conversation reads only the latest records, so a
    /// store that can skip should. By default all are read.
    fn read_from<'a>(
        &'a self,
        key: &'a str,
        skipped: usize,
    ) -> BoxFuture<'a, Result<Vec<String>, StoreError>> {
        Box::pin(async move { Ok(self.read(key).await?.into_iter().skip(skipped).collect()) })
    }

    /// Every log that has records and whose key starts with `prefix`.
    fn list<'a>(&'a self, prefix: &'a str) -> BoxFuture<'a, Result<Vec<LogSummary>, StoreError>>;

    /// At most `limit` of those logs, in descending order of time and then of key. `after` is the time and the key
    /// of the last one on the page before. By default all are listed, and the page is taken from them.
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

    /// Erases these logs, which the caller has locked, leaving none of their text behind.
    fn delete<'a>(&'a self, keys: &'a [String]) -> BoxFuture<'a, Result<(), StoreError>>;

    /// Where runs keep their files while they are suspended. By default, in the temporary directory.
    fn folder(&self) -> Option<&Path> {
        None
    }
}

/// One locked log of a [`Store`].
pub trait Log: Send + Sync {
    /// Adds a record whole or not at all, and returns once it would survive a crash.
    fn append(&self, record: String) -> BoxFuture<'_, Result<(), StoreError>>;

    /// Gives the lock back, where that takes time. The log is dropped next. A run that is itself dropped cannot
    /// wait for this, so dropping the log has to free the lock too, without blocking.
    fn release(&self) -> BoxFuture<'_, ()> {
        Box::pin(std::future::ready(()))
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

//! A store in one SQLite file, which several processes on one machine can share.

mod database;
mod erasing;
mod file;
mod presence;
mod tables;
mod worker;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use self::database::{Action, Database, Write};
use self::presence::Notices;
use self::worker::Worker;
use super::{Log, LogSummary, Store, StoreError};
use crate::BoxFuture;
use crate::id::Id;
use crate::tool::Cancel;

/// A [`Store`] in a SQLite file. A record is on the disk before the run moves on.
///
/// Beside `FILE` it keeps the folder `FILE-files`, for locks and for the files of runs. Both have to
/// be on a local disk.
///
/// ```
/// use agent_core::Agent;
/// use agent_core::store::{Runs, SqliteStore};
/// use agent_core::testing::ScriptedModel;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("runs.db");
/// let agent = Agent::builder(ScriptedModel::new().text("Ahoy.")).build()?;
/// let runs = Runs::new(SqliteStore::open(&path)?);
/// let run_id = agent.run("Greet me").saved_in(&runs).await?.run_id;
///
/// // Later, or in another process:
/// let runs = Runs::new(SqliteStore::open(&path)?);
/// assert_eq!(runs.get(&run_id).await?.output, "Ahoy.");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct SqliteStore(Arc<Inner>);

struct Inner {
    worker: Worker,
    notices: Notices,
    run_folders: PathBuf,
}

struct Locked {
    store: SqliteStore,
    key: String,
    token: String,
    is_held: AtomicBool,
    signal: Cancel,
    due: Mutex<Option<Option<SystemTime>>>,
}

impl SqliteStore {
    /// Opens the file, or makes it readable by this user alone. This blocks while the whole file is checked.
    ///
    /// # Errors
    ///
    /// - `Unreadable` if the file is damaged, is from a newer release, or is some other program's. It is left
    ///   as it is.
    /// - `Io` if the file, or the folder beside it, cannot be made, opened or written.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        let path = path.as_ref();
        let opened = file::open(path).and_then(|(connection, presence, folder)| {
            let notices = presence.notices();
            let worker = Worker::start(path.to_owned(), Database::new(connection, presence));
            Ok(Inner { worker: worker.map_err(file::io_failure)?, notices, run_folders: folder.join("runs") })
        });
        opened.map(|inner| Self(Arc::new(inner))).map_err(|error| error.about(path.display()))
    }
}

impl Store for SqliteStore {
    fn lock<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Box<dyn Log>, StoreError>> {
        Box::pin(async move {
            // Made first, so that the lock is given back if this future is dropped.
            let log = Locked {
                store: self.clone(),
                key: key.to_owned(),
                token: Id::random().to_string(),
                is_held: AtomicBool::new(true),
                signal: Cancel::new(),
                due: Mutex::default(),
            };
            let taken = log.write(Action::Lock(log.signal.clone())).await;
            log.is_held.store(taken.is_ok(), Ordering::Relaxed);
            taken.map(|()| Box::new(log) as Box<dyn Log>)
        })
    }

    fn read<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Vec<String>, StoreError>> {
        self.read_from(key, 0)
    }

    fn read_from<'a>(
        &'a self,
        key: &'a str,
        skipped: usize,
    ) -> BoxFuture<'a, Result<Vec<String>, StoreError>> {
        let key = key.to_owned();
        Box::pin(self.0.worker.read(move |database| database.read(&key, skipped)))
    }

    fn list<'a>(&'a self, prefix: &'a str) -> BoxFuture<'a, Result<Vec<LogSummary>, StoreError>> {
        self.list_page(prefix, None, usize::MAX)
    }

    fn list_page<'a>(
        &'a self,
        prefix: &'a str,
        after: Option<(SystemTime, &'a str)>,
        limit: usize,
    ) -> BoxFuture<'a, Result<Vec<LogSummary>, StoreError>> {
        let prefix = prefix.to_owned();
        let after = after.map(|(at, key)| (at, key.to_owned()));
        Box::pin(self.0.worker.read(move |database| database.list(&prefix, after, limit)))
    }

    fn due<'a>(
        &'a self,
        prefix: &'a str,
        now: SystemTime,
        limit: usize,
    ) -> BoxFuture<'a, Result<Option<Vec<LogSummary>>, StoreError>> {
        let prefix = prefix.to_owned();
        Box::pin(self.0.worker.read(move |database| database.due(&prefix, now, limit).map(Some)))
    }

    fn signal<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<bool, StoreError>> {
        let signal = Write { key: key.to_owned(), token: String::new(), action: Action::Signal, due: None };
        Box::pin(self.0.worker.write(signal))
    }

    fn delete<'a>(&'a self, keys: &'a [String]) -> BoxFuture<'a, Result<(), StoreError>> {
        Box::pin(self.0.worker.erase(keys.to_vec()))
    }

    fn folder(&self) -> Option<&Path> {
        Some(&self.0.run_folders)
    }
}

impl Locked {
    fn to(&self, action: Action) -> Write {
        let due = *self.due.lock().unwrap_or_else(PoisonError::into_inner);
        Write { key: self.key.clone(), token: self.token.clone(), action, due }
    }

    async fn write(&self, action: Action) -> Result<(), StoreError> {
        let had_lock = self.store.0.worker.write(self.to(action)).await?;
        had_lock.then_some(()).ok_or_else(StoreError::busy)
    }
}

impl Log for Locked {
    fn append(&self, record: String) -> BoxFuture<'_, Result<(), StoreError>> {
        Box::pin(self.write(Action::Append(vec![record], None)))
    }

    fn restore(&self, records: Vec<String>, updated_at: SystemTime) -> BoxFuture<'_, Result<(), StoreError>> {
        Box::pin(self.write(Action::Append(records, Some(updated_at))))
    }

    fn set_due(&self, at: Option<SystemTime>) {
        *self.due.lock().unwrap_or_else(PoisonError::into_inner) = Some(at);
    }

    fn signalled(&self) -> BoxFuture<'static, ()> {
        let signal = self.signal.clone();
        Box::pin(async move { signal.cancelled().await })
    }

    fn release(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            let outcome = self.store.0.worker.write(self.to(Action::Unlock)).await;
            self.is_held.store(outcome.is_err(), Ordering::Relaxed);
        })
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        // Waiting for the write would block the executor, so a notice frees the lock until it is done.
        if *self.is_held.get_mut() {
            self.store.0.notices.post(&self.token);
            self.store.0.worker.write_later(self.to(Action::Leave));
        }
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SqliteStore").field(&self.0.worker.path).finish()
    }
}

//! A store in one SQLite file, which several processes on one machine can share.

mod file;
mod presence;
mod tables;

use std::collections::HashSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior};
use tokio::sync::Semaphore;

use self::presence::Presence;
use super::{Log, LogSummary, Store, StoreError, StoreErrorKind};
use crate::BoxFuture;
use crate::id::{Id, digest};

/// A [`Store`] in a SQLite file, in WAL mode. A record is on the disk before the run moves on.
///
/// Beside `FILE` it keeps the folder `FILE-files`, for locks and for the files of runs. Both have to
/// be on a local disk.
#[derive(Clone)]
pub struct SqliteStore(Arc<Inner>);

struct Inner {
    path: PathBuf,
    run_folders: PathBuf,
    database: Mutex<Database>,
    /// Makes callers wait as tasks rather than as threads.
    turn: Semaphore,
}

struct Database {
    connection: Connection,
    presence: Presence,
    /// The tokens of the locks that this store holds.
    held: HashSet<String>,
}

struct Locked {
    store: SqliteStore,
    key: String,
    token: String,
}

impl SqliteStore {
    /// Opens the file, or makes it readable by this user alone. A file that is damaged, newer, or some
    /// other program's is refused and left as it is. This blocks while the whole file is checked.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        let path = path.as_ref();
        let (connection, presence, folder) = file::open(path).map_err(|error| error.about(path.display()))?;
        let database = Mutex::new(Database { connection, presence, held: HashSet::new() });
        let path = path.to_owned();
        let run_folders = folder.join("runs");
        Ok(Self(Arc::new(Inner { path, run_folders, database, turn: Semaphore::new(1) })))
    }

    fn database(&self) -> MutexGuard<'_, Database> {
        self.0.database.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Database) -> Result<T, StoreError> + Send + 'static,
    ) -> BoxFuture<'_, Result<T, StoreError>> {
        Box::pin(async move {
            let _turn = self.0.turn.acquire().await;
            let store = self.clone();
            let done = tokio::task::spawn_blocking(move || work(&mut store.database())).await;
            let outcome =
                done.unwrap_or_else(|error| Err(StoreError::new(StoreErrorKind::Io, error.to_string())));
            outcome.map_err(|error| match error.kind() {
                StoreErrorKind::Busy => error,
                _ => error.about(self.0.path.display()),
            })
        })
    }
}

impl Store for SqliteStore {
    fn lock<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Box<dyn Log>, StoreError>> {
        let store = self.clone();
        let key = key.to_owned();
        let token = Id::random().to_string();
        self.with(move |Database { connection, presence, held }| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(failure)?;
            let select = "SELECT holder, token FROM locks WHERE key = ?";
            let lock = transaction.query_row(select, [&key], |row| <(String, String)>::try_from(row));
            let is_taken = lock.optional().map_err(failure)?.is_some_and(|(holder, token)| {
                if holder == presence.id() { held.contains(&token) } else { presence.is_alive(&holder) }
            });
            if is_taken {
                return Err(StoreError::busy());
            }
            let insert = "INSERT OR REPLACE INTO locks VALUES (?, ?, ?)";
            transaction
                .execute(insert, [&key, presence.id(), &token])
                .and_then(|_| transaction.commit())
                .map_err(failure)?;
            held.insert(token.clone());
            Ok(Box::new(Locked { store, key, token }) as Box<dyn Log>)
        })
    }

    fn read<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Vec<String>, StoreError>> {
        let key = key.to_owned();
        self.with(move |database| {
            let select = "SELECT records, text, digest FROM logs LEFT JOIN records ON log = logs.id WHERE key = ? ORDER BY position";
            let rows: Vec<(i64, String, String)> = rows(&database.connection, select, [&key])?;
            let count = rows.len() as i64;
            let whole = rows.into_iter().map(|(records, text, sum)| (records == count && sum == checksum(&text)).then_some(text));
            whole.collect::<Option<_>>().ok_or_else(|| StoreError::unreadable(format_args!("the records of {key} are damaged")))
        })
    }

    fn list<'a>(&'a self, prefix: &'a str) -> BoxFuture<'a, Result<Vec<LogSummary>, StoreError>> {
        let range = [prefix.to_owned(), format!("{prefix}{}", char::MAX)];
        self.with(move |database| {
            let select = "SELECT key, updated_ms, text FROM logs JOIN records ON log = logs.id AND position = records \
                WHERE key BETWEEN ? AND ?";
            let rows: Vec<(String, i64, String)> = rows(&database.connection, select, range)?;
            let time = |ms: i64| SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(ms.unsigned_abs()));
            Ok(rows.into_iter().map(|(key, ms, text)| LogSummary::new(key, time(ms).unwrap_or(SystemTime::UNIX_EPOCH), text)).collect())
        })
    }

    fn delete<'a>(&'a self, keys: &'a [String]) -> BoxFuture<'a, Result<(), StoreError>> {
        let keys = keys.to_vec();
        self.with(move |database| match erase(&mut database.connection, &keys).map_err(failure)? {
            true => Ok(()),
            false => Err(StoreError::new(
                StoreErrorKind::Io,
                "it was deleted, but a reader keeps its text in the write-ahead log",
            )),
        })
    }

    fn folder(&self) -> Option<&Path> {
        Some(&self.0.run_folders)
    }
}

/// Returns whether the write-ahead log could be emptied too.
fn erase(connection: &mut Connection, keys: &[String]) -> rusqlite::Result<bool> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for key in keys {
        transaction.execute("DELETE FROM records WHERE log = (SELECT id FROM logs WHERE key = ?)", [key])?;
        transaction.execute("DELETE FROM logs WHERE key = ?", [key])?;
        transaction.execute("DELETE FROM locks WHERE key = ?", [key])?;
    }
    transaction.commit()?;
    // Even `secure_delete` leaves the copies that SQLite made of a row when it rearranged a page.
    connection.execute_batch("VACUUM")?;
    connection
        .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))
        .map(|is_blocked: bool| !is_blocked)
}

impl Log for Locked {
    fn append(&self, record: String) -> BoxFuture<'_, Result<(), StoreError>> {
        let key = self.key.clone();
        let token = self.token.clone();
        self.store.with(move |database| {
            match append(&mut database.connection, &key, &token, &record).map_err(failure)? {
                true => Ok(()),
                false => Err(StoreError::busy()),
            }
        })
    }
}

/// Returns false if the lock is gone, as it is when a write outlives the run that asked for it.
fn append(connection: &mut Connection, key: &str, token: &str, record: &str) -> rusqlite::Result<bool> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if !transaction.prepare_cached("SELECT 1 FROM locks WHERE key = ? AND token = ?")?.exists([key, token])? {
        return Ok(false);
    }
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64;
    let count = "INSERT INTO logs (key, updated_ms, records) VALUES (?1, ?2, 1) \
        ON CONFLICT (key) DO UPDATE SET updated_ms = ?2, records = records + 1 RETURNING id, records";
    let (log, position): (i64, i64) =
        transaction.prepare_cached(count)?.query_row((key, now), |row| row.try_into())?;
    transaction.prepare_cached("INSERT INTO records VALUES (?, ?, ?, ?)")?.execute((
        log,
        position,
        checksum(record),
        record,
    ))?;
    transaction.commit().map(|()| true)
}

impl Drop for Locked {
    fn drop(&mut self) {
        let mut database = self.store.database();
        // If the row cannot be removed, other processes wait until this store is closed.
        if database.held.remove(&self.token) {
            let _ = database
                .connection
                .execute("DELETE FROM locks WHERE key = ? AND token = ?", [&self.key, &self.token]);
        }
    }
}

/// SQLite checks its own structure, but not what is in a row.
fn checksum(record: &str) -> String {
    digest(record, 12)
}

fn rows<T>(
    connection: &Connection,
    select: &str,
    parameters: impl rusqlite::Params,
) -> Result<Vec<T>, StoreError>
where
    T: for<'r> TryFrom<&'r rusqlite::Row<'r>, Error = rusqlite::Error>,
{
    let mut statement = connection.prepare_cached(select).map_err(failure)?;
    statement.query_map(parameters, |row| row.try_into()).and_then(Iterator::collect).map_err(failure)
}

fn failure(error: rusqlite::Error) -> StoreError {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => StoreError::unreadable(error),
        Some(_) => StoreError::new(StoreErrorKind::Io, error.to_string()),
    }
}

impl fmt::Debug for SqliteStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SqliteStore").field(&self.0.path).finish()
    }
}

//! The reads and writes of the file.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior};

use super::presence::Presence;
use crate::id::digest;
use crate::store::{LogSummary, StoreError, StoreErrorKind};

pub(super) struct Database {
    pub(super) connection: Connection,
    presence: Presence,
    /// The tokens of this store's locks that were given back, but whose rows could not be removed.
    stale: HashSet<String>,
}

pub(super) struct Write {
    pub(super) key: String,
    /// Tells one taking of a lock from the next.
    pub(super) token: String,
    pub(super) action: Action,
}

pub(super) enum Action {
    Lock,
    Append(String),
    Unlock,
    /// An unlock that nobody waits for, and that has been [announced](Presence::has_left) meanwhile.
    Leave,
}

impl Database {
    pub(super) fn new(connection: Connection, presence: Presence) -> Self {
        Self { connection, presence, stale: HashSet::new() }
    }

    /// Gives the outcome of each, which is false if its lock is someone else's.
    pub(super) fn commit(&mut self, writes: &[Write]) -> Vec<Result<bool, StoreError>> {
        let outcomes = match self.transact(writes) {
            Ok(done) => done.into_iter().map(Ok).collect(),
            // One record that is too large for the disk must not fail the others.
            Err(error) if writes.len() > 1 && error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy) => {
                return writes.chunks(1).flat_map(|alone| self.commit(alone)).collect();
            }
            Err(error) => vec![Err(failure(error)); writes.len()],
        };
        for (Write { token, action, .. }, outcome) in writes.iter().zip(&outcomes) {
            match (action, outcome) {
                (Action::Leave, Ok(_)) => self.presence.forget(token),
                (Action::Leave | Action::Unlock, Err(_)) => drop(self.stale.insert(token.clone())),
                _ => {}
            }
        }
        outcomes
    }

    fn transact(&self, writes: &[Write]) -> rusqlite::Result<Vec<bool>> {
        if writes.is_empty() {
            return Ok(Vec::new());
        }
        let transaction =
            rusqlite::Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
        let done = writes.iter().map(|write| self.apply(write)).collect::<Result<_, _>>()?;
        transaction.commit().map(|()| done)
    }

    fn apply(&self, Write { key, token, action }: &Write) -> rusqlite::Result<bool> {
        let mut select = self.connection.prepare_cached("SELECT holder, token FROM locks WHERE key = ?")?;
        let lock: Option<(String, String)> = select.query_row([key], |row| row.try_into()).optional()?;
        match action {
            Action::Lock if lock.as_ref().is_some_and(|(holder, token)| self.is_held(holder, token)) => {
                return Ok(false);
            }
            Action::Lock => {
                self.execute(
                    "INSERT OR REPLACE INTO locks VALUES (?, ?, ?)",
                    (key, self.presence.id(), token),
                )?;
            }
            // The lock is gone when a write outlives the run that asked for it.
            _ if lock.is_none_or(|(_, held)| held != *token) => return Ok(false),
            Action::Append(record) => self.append(key, record)?,
            Action::Unlock | Action::Leave => self.execute("DELETE FROM locks WHERE key = ?", [key])?,
        }
        Ok(true)
    }

    fn is_held(&self, holder: &str, token: &str) -> bool {
        if holder == self.presence.id() {
            return !self.stale.contains(token);
        }
        self.presence.is_alive(holder) && !self.presence.has_left(holder, token)
    }

    fn append(&self, key: &str, record: &str) -> rusqlite::Result<()> {
        let count = "INSERT INTO logs (key, updated_ms, records) VALUES (?1, ?2, 1) \
            ON CONFLICT (key) DO UPDATE SET updated_ms = ?2, records = records + 1 RETURNING id, records";
        let now = milliseconds(SystemTime::now());
        let (log, position): (i64, i64) =
            self.connection.prepare_cached(count)?.query_row((key, now), |row| row.try_into())?;
        self.execute("INSERT INTO records VALUES (?, ?, ?, ?)", (log, position, checksum(record), record))
    }

    fn execute(&self, statement: &str, parameters: impl rusqlite::Params) -> rusqlite::Result<()> {
        self.connection.prepare_cached(statement)?.execute(parameters).map(drop)
    }

    pub(super) fn read(&self, key: &str, skipped: usize) -> Result<Vec<String>, StoreError> {
        let skipped = i64::try_from(skipped).unwrap_or(i64::MAX);
        let select = "SELECT records - ?2, text, digest FROM logs LEFT JOIN records ON log = logs.id AND position > ?2 \
            WHERE key = ?1 AND (records > ?2 OR ?2 = 0) ORDER BY position";
        let rows: Vec<(i64, String, String)> = self.rows(select, (key, skipped))?;
        let count = rows.len() as i64;
        let whole =
            rows.into_iter().map(|(due, text, sum)| (due == count && sum == checksum(&text)).then_some(text));
        let damaged = || StoreError::unreadable(format_args!("the records of {key} are damaged"));
        whole.collect::<Option<_>>().ok_or_else(damaged)
    }

    pub(super) fn list(
        &self,
        prefix: &str,
        after: Option<(SystemTime, String)>,
        limit: usize,
    ) -> Result<Vec<LogSummary>, StoreError> {
        let select = "SELECT key, updated_ms, text FROM \
            (SELECT * FROM logs WHERE key BETWEEN ? AND ? AND (updated_ms, key) < (?, ?) \
                ORDER BY updated_ms DESC, key DESC LIMIT ?) AS page \
            CROSS JOIN records ON log = page.id AND position = page.records";
        let (after_ms, after_key) =
            after.map_or((i64::MAX, String::new()), |(at, key)| (milliseconds(at), key));
        let end = format!("{prefix}{}", char::MAX);
        let limit = i64::try_from(limit).unwrap_or(-1);
        let mut rows: Vec<(String, i64, String)> =
            self.rows(select, (prefix, end, after_ms, after_key, limit))?;
        // Here and not in SQL, which could write the records to a temporary file to sort them.
        rows.sort_unstable_by(|a, b| (b.1, &b.0).cmp(&(a.1, &a.0)));
        let time = |ms: i64| SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(ms.unsigned_abs()));
        let summary =
            |(key, ms, text)| LogSummary::new(key, time(ms).unwrap_or(SystemTime::UNIX_EPOCH), text);
        Ok(rows.into_iter().map(summary).collect())
    }

    fn rows<T>(&self, select: &str, parameters: impl rusqlite::Params) -> Result<Vec<T>, StoreError>
    where
        T: for<'r> TryFrom<&'r rusqlite::Row<'r>, Error = rusqlite::Error>,
    {
        let mut statement = self.connection.prepare_cached(select).map_err(failure)?;
        statement.query_map(parameters, |row| row.try_into()).and_then(Iterator::collect).map_err(failure)
    }
}

fn milliseconds(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}

/// SQLite checks its own structure, but not what is in a row.
fn checksum(record: &str) -> String {
    digest(record, 12)
}

pub(super) fn failure(error: rusqlite::Error) -> StoreError {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => StoreError::unreadable(error),
        Some(_) => StoreError::new(StoreErrorKind::Io, error.to_string()),
    }
}

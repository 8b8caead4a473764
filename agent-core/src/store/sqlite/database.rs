//! The reads and writes of the file.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, SystemTime};

use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior};

use super::presence::Presence;
use crate::id::digest;
use crate::store::{LogSummary, StoreError, StoreErrorKind};
use crate::tool::Cancel;

pub(super) struct Database {
    pub(super) connection: Connection,
    presence: Presence,
    /// The tokens of this store's locks that were given back, but whose rows could not be removed.
    stale: HashSet<String>,
    /// What to throw when one of this store's locks is signalled, by its token.
    signals: HashMap<String, Cancel>,
}

pub(super) struct Write {
    pub(super) key: String,
    /// Tells one taking of a lock from the next.
    pub(super) token: String,
    pub(super) action: Action,
    /// What the log's time is to become, if it is to change.
    pub(super) due: Option<Option<SystemTime>>,
}

pub(super) enum Action {
    /// With what to throw when the lock is signalled.
    Lock(Cancel),
    /// With the time of the records, unless that is now.
    Append(Vec<String>, Option<SystemTime>),
    /// Of whoever has the lock, so it takes no token.
    Signal,
    Unlock,
    /// An unlock that nobody waits for, and that has been [announced](Presence::has_left) meanwhile.
    Leave,
}

impl Database {
    pub(super) fn new(connection: Connection, presence: Presence) -> Self {
        Self { connection, presence, stale: HashSet::new(), signals: HashMap::new() }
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
                (Action::Lock(signal), Ok(true)) => drop(self.signals.insert(token.clone(), signal.clone())),
                _ => {}
            }
            if matches!(action, Action::Leave | Action::Unlock) {
                self.signals.remove(token);
            }
        }
        if writes.iter().any(|write| matches!(write.action, Action::Signal)) {
            self.pass_signals_on();
        }
        outcomes
    }

    pub(super) fn awaits_signals(&self) -> bool {
        !self.signals.is_empty()
    }

    /// If the file cannot be read now, the signals are found the next time.
    pub(super) fn pass_signals_on(&mut self) {
        let signalled = self.rows::<(String,)>("SELECT token FROM locks WHERE is_signalled", []);
        for (token,) in signalled.unwrap_or_default() {
            self.signals.remove(&token).inspect(Cancel::cancel);
        }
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

    fn apply(&self, Write { key, token, action, due }: &Write) -> rusqlite::Result<bool> {
        let mut select = self.connection.prepare_cached("SELECT holder, token FROM locks WHERE key = ?")?;
        let lock: Option<(String, String)> = select.query_row([key], |row| row.try_into()).optional()?;
        let is_held = || lock.as_ref().is_some_and(|(holder, token)| self.is_held(holder, token));
        match action {
            Action::Lock(_) if is_held() => return Ok(false),
            Action::Lock(signal) => {
                // A signal that its holder died without acting on passes to the next one.
                let take = "INSERT INTO locks (key, holder, token) VALUES (?1, ?2, ?3) \
                    ON CONFLICT (key) DO UPDATE SET holder = ?2, token = ?3 RETURNING is_signalled";
                let mut take = self.connection.prepare_cached(take)?;
                if take.query_row((key, self.presence.id(), token), |row| row.get(0))? {
                    signal.cancel();
                }
            }
            Action::Signal if !is_held() => return Ok(false),
            Action::Signal => self.execute("UPDATE locks SET is_signalled = 1 WHERE key = ?", [key])?,
            // The lock is gone when a write outlives the run that asked for it.
            _ if lock.as_ref().is_none_or(|(_, held)| held != token) => return Ok(false),
            Action::Append(records, at) => {
                let at = at.unwrap_or_else(SystemTime::now);
                records.iter().try_for_each(|record| self.append(key, record, at))?;
            }
            Action::Unlock | Action::Leave => self.execute("DELETE FROM locks WHERE key = ?", [key])?,
        }
        if let Some(due) = due {
            let set = "UPDATE logs SET due_ms = ?2 WHERE key = ?1 AND due_ms IS NOT ?2";
            self.execute(set, (key, due.map(milliseconds)))?;
        }
        Ok(true)
    }

    fn is_held(&self, holder: &str, token: &str) -> bool {
        if holder == self.presence.id() {
            return !self.stale.contains(token);
        }
        self.presence.is_alive(holder) && !self.presence.has_left(holder, token)
    }

    fn append(&self, key: &str, record: &str, at: SystemTime) -> rusqlite::Result<()> {
        let count = "INSERT INTO logs (key, updated_ms, records) VALUES (?1, ?2, 1) \
            ON CONFLICT (key) DO UPDATE SET updated_ms = ?2, records = records + 1 RETURNING id, records";
        let (log, position): (i64, i64) = self
            .connection
            .prepare_cached(count)?
            .query_row((key, milliseconds(at)), |row| row.try_into())?;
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
            (SELECT * FROM logs WHERE key >= ? AND key < CAST(? AS TEXT) AND (updated_ms, key) < (?, ?) \
                ORDER BY updated_ms DESC, key DESC LIMIT ?) AS page \
            CROSS JOIN records ON log = page.id AND position = page.records";
        let (after_ms, after_key) =
            after.map_or((i64::MAX, String::new()), |(at, key)| (milliseconds(at), key));
        // No text has this byte, so it comes after every key that has the prefix.
        let end = [prefix.as_bytes(), &[0xff]].concat();
        let limit = i64::try_from(limit).unwrap_or(-1);
        let mut rows: Vec<(String, i64, String)> =
            self.rows(select, (prefix, end, after_ms, after_key, limit))?;
        // Here and not in SQL, which could write the records to a temporary file to sort them.
        rows.sort_unstable_by(|a, b| (b.1, &b.0).cmp(&(a.1, &a.0)));
        Ok(rows.into_iter().map(summary).collect())
    }

    pub(super) fn due(
        &self,
        prefix: &str,
        now: SystemTime,
        limit: usize,
    ) -> Result<Vec<LogSummary>, StoreError> {
        let select = "SELECT logs.key, holder, token FROM logs INDEXED BY due_logs LEFT JOIN locks USING (key) \
            WHERE due_ms <= ? ORDER BY due_ms";
        let last = "SELECT key, updated_ms, text FROM logs \
            CROSS JOIN records ON log = logs.id AND position = logs.records WHERE key = ?";
        let mut due: Vec<(String, Option<String>, Option<String>)> =
            self.rows(select, [milliseconds(now)])?;
        due.retain(|(key, ..)| key.starts_with(prefix));
        let free = due.iter().filter(|(_, holder, token)| {
            holder.as_ref().zip(token.as_ref()).is_none_or(|(holder, token)| !self.is_held(holder, token))
        });
        let mut logs = Vec::new();
        for (key, ..) in free.take(limit) {
            logs.extend(self.rows(last, [key])?.into_iter().map(summary));
        }
        Ok(logs)
    }

    fn rows<T>(&self, select: &str, parameters: impl rusqlite::Params) -> Result<Vec<T>, StoreError>
    where
        T: for<'r> TryFrom<&'r rusqlite::Row<'r>, Error = rusqlite::Error>,
    {
        let mut statement = self.connection.prepare_cached(select).map_err(failure)?;
        statement.query_map(parameters, |row| row.try_into()).and_then(Iterator::collect).map_err(failure)
    }
}

fn summary((key, ms, text): (String, i64, String)) -> LogSummary {
    let time = SystemTime::UNIX_EPOCH.checked_add(Duration::from_millis(ms.unsigned_abs()));
    LogSummary::new(key, time.unwrap_or(SystemTime::UNIX_EPOCH), text)
}

fn milliseconds(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis().try_into().unwrap_or(i64::MAX)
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

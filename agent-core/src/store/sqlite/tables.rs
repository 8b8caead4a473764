//! The tables of each version of the file, and the way from one to the next.

use rusqlite::{Connection, TransactionBehavior};

use super::database::failure;
use crate::store::StoreError;
use crate::version;

/// "AgRn", which tells this file from another program's database.
const APPLICATION_ID: i64 = 0x4167_526e;

/// A file of version N has had the first N of these. Add to the end, and never change one.
pub(super) const MIGRATIONS: &[&str] = &["
    CREATE TABLE logs (id INTEGER PRIMARY KEY, key TEXT NOT NULL UNIQUE, updated_ms INTEGER NOT NULL, records INTEGER NOT NULL);
    CREATE TABLE records (log INTEGER NOT NULL, position INTEGER NOT NULL, digest TEXT NOT NULL, text TEXT NOT NULL, PRIMARY KEY (log, position));
    CREATE TABLE locks (key TEXT PRIMARY KEY, holder TEXT NOT NULL, token TEXT NOT NULL);", COPY_RECORDS, DUE_AND_SIGNALS];

/// Every run is due at first, unless its last record says that it has ended. A worker corrects the rest.
const DUE_AND_SIGNALS: &str = r#"
    ALTER TABLE locks ADD COLUMN is_signalled INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE logs ADD COLUMN due_ms INTEGER;
    UPDATE logs SET due_ms = 0 WHERE key GLOB 'run/*' AND NOT EXISTS (
        SELECT 1 FROM records WHERE log = logs.id AND position = logs.records
            AND text GLOB '{"version":?,"run":"' || substr(logs.key, -32) || '","entry":{"fact":{"rested":*'
            AND text NOT GLOB '*"stop":"suspended"*' AND text NOT GLOB '*"stop":"unfinished"*');
    CREATE INDEX due_logs ON logs (due_ms) WHERE due_ms IS NOT NULL;"#;

/// Gives the records that are not erased fresh pages, and zeroes the old ones with any stale copies in them.
/// Version 2 begins with this, and from then on has [no such copies](super::erasing).
pub(super) const COPY_RECORDS: &str = "
    ALTER TABLE records RENAME TO old_records;
    CREATE TABLE records (log INTEGER NOT NULL, position INTEGER NOT NULL, digest TEXT NOT NULL, text TEXT NOT NULL, PRIMARY KEY (log, position));
    INSERT INTO records SELECT * FROM old_records WHERE log >= 0;
    DROP TABLE old_records;";

/// The file's version, which is 0 if it is empty. It is an error if the file is newer, or not ours.
pub(super) fn version(connection: &Connection, migrations: &[&str]) -> Result<usize, StoreError> {
    let select = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    match connection.query_row(select, [], |row| <(i64, i64, i64)>::try_from(row)).map_err(failure)? {
        (0, 0, 0) => Ok(0),
        (APPLICATION_ID, found @ 0.., _) => {
            version::check(found as u64, migrations.len() as u64).map_err(StoreError::unreadable)?;
            Ok(found as usize)
        }
        _ => {
            Err(StoreError::unreadable("it is another program's database. Give the store a file of its own"))
        }
    }
}

/// Brings the file to the newest version, wholly or not at all. The caller keeps other processes from it.
pub(super) fn migrate(connection: &mut Connection, migrations: &[&str]) -> Result<(), StoreError> {
    let due = &migrations[version(connection, migrations)?..];
    if due.is_empty() {
        return Ok(());
    }
    let newest = migrations.len();
    let marks = format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {newest};");
    let transaction =
        connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(failure)?;
    for statements in due.iter().copied().chain([marks.as_str()]) {
        transaction.execute_batch(statements).map_err(failure)?;
    }
    transaction.commit().map_err(failure)
}

#[cfg(test)]
mod tests {
    use super::*;

    const GROWTH: &str = "ALTER TABLE logs ADD COLUMN title TEXT NOT NULL DEFAULT 'none';";

    fn with_one_log() -> Connection {
        let mut connection = Connection::open_in_memory().unwrap();
        migrate(&mut connection, MIGRATIONS).unwrap();
        connection.execute("INSERT INTO logs (key, updated_ms, records) VALUES ('kept', 0, 0)", []).unwrap();
        connection
    }

    fn titled(connection: &Connection) -> rusqlite::Result<String> {
        connection.query_row("SELECT key || ' ' || title FROM logs", [], |row| row.get(0))
    }

    #[test]
    fn an_older_file_is_migrated_once_and_then_refused_by_the_older_release() {
        let mut connection = with_one_log();
        let grown = [MIGRATIONS, &[GROWTH]].concat();
        migrate(&mut connection, &grown).unwrap();
        migrate(&mut connection, &grown).unwrap();
        assert_eq!(titled(&connection).unwrap(), "kept none");
        assert!(version(&connection, MIGRATIONS).unwrap_err().to_string().contains("newer release"));
    }

    #[test]
    fn a_migration_that_fails_changes_nothing() {
        let mut connection = with_one_log();
        assert!(migrate(&mut connection, &[MIGRATIONS, &[GROWTH, "DROP TABLE missing;"]].concat()).is_err());
        assert_eq!(version(&connection, MIGRATIONS).unwrap(), MIGRATIONS.len());
        assert!(titled(&connection).is_err());
    }
}

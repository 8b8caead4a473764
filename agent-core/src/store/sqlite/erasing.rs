//! Erases text without rewriting the file.
//!
//! `secure_delete` zeroes a row where it lies, but not the copies that SQLite leaves behind when it moves rows
//! between pages. It moves them only to fill a gap or to make one. So records are only ever added at the end of
//! their table, and an erased one stays there as an empty row until the file is next rewritten.

use rusqlite::{Connection, TransactionBehavior};

use super::database::failure;
use crate::store::{StoreError, StoreErrorKind};

/// A deletion of more logs than this is housekeeping, which may take the time to rewrite the file.
const MANY_LOGS: usize = 100;

pub(super) fn erase(connection: &mut Connection, keys: &[String]) -> Result<(), StoreError> {
    blank(connection, keys).map_err(failure)?;
    if keys.len() > MANY_LOGS {
        reclaim(connection);
    }
    let is_blocked = connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0));
    if is_blocked.map_err(failure)? {
        let fault = "it was deleted, but a reader keeps its text in the write-ahead log";
        return Err(StoreError::new(StoreErrorKind::Io, fault));
    }
    Ok(())
}

fn blank(connection: &mut Connection, keys: &[String]) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let statements = [
        "UPDATE records SET text = '', digest = '', log = -rowid WHERE log = (SELECT id FROM logs WHERE key = ?)",
        "DELETE FROM logs WHERE key = ?",
        "DELETE FROM locks WHERE key = ?",
    ];
    for key in keys {
        for statement in statements {
            transaction.prepare_cached(statement)?.execute([key])?;
        }
    }
    transaction.commit()
}

/// Gives the room of erased records back, if they are most of the file. Without it the store still works.
pub(super) fn reclaim(connection: &mut Connection) {
    let select = "SELECT (SELECT count(*) FROM records WHERE log < 0) > (SELECT total(records) FROM logs)";
    let reclaimed = connection
        .query_row(select, [], |row| row.get(0))
        .and_then(|is_due: bool| if is_due { rewrite(connection) } else { Ok(()) });
    if let Err(error) = reclaimed {
        tracing::warn!(%error, "the store could not give the room of deleted runs back");
    }
}

/// Removes the empty rows by copying the others, in one transaction. Deleting them would move their neighbours.
fn rewrite(connection: &mut Connection) -> rusqlite::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    transaction.execute_batch(super::tables::COPY_RECORDS)?;
    transaction.commit()?;
    connection.execute_batch("VACUUM")
}

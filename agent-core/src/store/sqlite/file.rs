//! Opens the database: checks that it is ours and whole, or makes it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::database::failure;
use super::erasing;
use super::presence::Presence;
use super::tables::{self, MIGRATIONS};
use crate::store::{StoreError, StoreErrorKind};
use crate::tool::private_folder;

/// How long a write waits for another process's, which may be rewriting the file.
const PATIENCE: Duration = Duration::from_secs(60);

/// Gives the connection, this store's presence, and the folder beside the file.
pub(super) fn open(path: &Path) -> Result<(Connection, Presence, PathBuf), StoreError> {
    // Through a link, the folder has to be the same one.
    let path = create(path).and_then(|()| fs::canonicalize(path)).map_err(io_failure)?;
    let beside = |suffix: &str| PathBuf::from_iter([[path.as_os_str(), suffix.as_ref()].join("".as_ref())]);
    let has_log = beside("-wal").exists();
    let mut connection =
        Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_WRITE).map_err(failure)?;
    connection.busy_timeout(PATIENCE).map_err(failure)?;
    if let Err(refusal) = tables::version(&connection, MIGRATIONS).and_then(|_| check_whole(&connection)) {
        // Closing would otherwise move the write-ahead log into the file.
        let _ = connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, has_log);
        return Err(refusal);
    }

    let folder = beside("-files");
    // SQLite does not wait its turn to change the journal mode, so processes that start together queue here.
    let setting_up =
        private_folder(&folder).and_then(|()| File::create(folder.join("setup"))).map_err(io_failure)?;
    setting_up.lock().map_err(io_failure)?;
    connection.execute_batch(journal_settings(rusqlite::version_number())).map_err(failure)?;
    // On macOS a plain sync leaves the data in the drive's cache.
    connection.execute_batch("PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;").map_err(failure)?;
    tables::migrate(&mut connection, MIGRATIONS)?;
    erasing::reclaim(&mut connection);
    let presence = Presence::announce(folder.join("processes")).map_err(io_failure)?;
    Ok((connection, presence, folder))
}

/// Other versions can corrupt a write-ahead log that two processes share: <https://sqlite.org/wal.html#walresetbug>.
fn journal_settings(sqlite_version: i32) -> &'static str {
    match sqlite_version {
        3_051_003.. | 3_050_007..3_051_000 | 3_044_006..3_045_000 => {
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
        }
        _ => "PRAGMA journal_mode = DELETE; PRAGMA synchronous = EXTRA;",
    }
}

/// Never opens a file that exists: closing it would drop the locks that SQLite holds on it in this process.
fn create(path: &Path) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn check_whole(connection: &Connection) -> Result<(), StoreError> {
    match connection.query_row("PRAGMA quick_check(1)", [], |row| row.get::<_, String>(0)).map_err(failure)? {
        verdict if verdict == "ok" => Ok(()),
        verdict => {
            Err(StoreError::unreadable(format_args!("it is damaged ({})", verdict.replace('\n', " "))))
        }
    }
}

pub(super) fn io_failure(error: io::Error) -> StoreError {
    StoreError::new(StoreErrorKind::Io, error.to_string())
}

#[cfg(test)]
mod tests {
    use super::journal_settings;

    #[test]
    fn only_a_sqlite_with_the_fix_gets_a_write_ahead_log() {
        let has_log = |version| journal_settings(version).contains("WAL");
        assert_eq!([3_044_006, 3_050_007, 3_051_003, 3_053_000].map(has_log), [true; 4]);
        assert_eq!([3_044_005, 3_046_000, 3_050_006, 3_051_002].map(has_log), [false; 4]);
    }
}

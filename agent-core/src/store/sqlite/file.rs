//! Opens the database: checks that it is ours and whole, or makes it.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::failure;
use super::presence::Presence;
use super::tables::{self, MIGRATIONS};
use crate::store::{StoreError, StoreErrorKind};
use crate::tool::private_folder;

/// How long a write waits for another process's, which may be rewriting the file after a deletion.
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
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;").map_err(failure)?;
    tables::migrate(&mut connection, MIGRATIONS)?;
    let presence = Presence::announce(folder.join("processes")).map_err(io_failure)?;
    Ok((connection, presence, folder))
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

fn io_failure(error: io::Error) -> StoreError {
    StoreError::new(StoreErrorKind::Io, error.to_string())
}

//! Replaces a file in one step, unless somebody else has changed it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use agent_core::{ToolContext, ToolError};
use cap_std::fs::{Dir, Metadata};
use cap_tempfile::TempFile;

use super::walk::MAX_DEPTH;
use super::{Folder, access, or_dot, regular, without_waiting};
use crate::support::allowance::{Allowance, Share};

/// Two edits of a file must both land, whichever catalogs they come through.
static TURNS: [Allowance; 64] = [const { Allowance::new(1) }; 64];

/// Blocks until no other call of this process is writing a file of that name.
pub(crate) fn turn_to_write(path: &Path, ctx: &ToolContext) -> Result<Share<'static>, ToolError> {
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(path.file_name());
    TURNS[hash as usize % TURNS.len()].take(1, ctx)
}

/// A file as it was found before a write.
pub(crate) struct Found {
    /// `None` if there is no such file.
    metadata: Option<Metadata>,
    /// `None` if there is none, or it is too large to read.
    pub(crate) bytes: Option<Vec<u8>>,
}

impl Found {
    pub(crate) fn size(&self) -> Option<u64> {
        self.metadata.as_ref().map(Metadata::len)
    }
}

impl Folder {
    /// Reads a file that is to be replaced, and refuses one that may not be.
    pub(crate) fn find_writable(&self, path: &Path) -> io::Result<Found> {
        if path.iter().count() > MAX_DEPTH {
            return Err(io::Error::new(
                ErrorKind::InvalidInput,
                format!("it is over {MAX_DEPTH} levels deep"),
            ));
        }
        let Some(metadata) = self.metadata_if_any(path)? else {
            return Ok(Found { metadata: None, bytes: None });
        };
        regular(&metadata)?;
        // A rename asks only the folder, and no mode stops root.
        let opened = self.dir.open_with(path, without_waiting().write(true));
        if metadata.permissions().readonly()
            || opened.is_err_and(|error| error.kind() == ErrorKind::PermissionDenied)
        {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "it is write-protected"));
        }
        // Written in place, it would change under its other name, which may be outside the folder.
        #[cfg(unix)]
        if cap_std::fs::MetadataExt::nlink(&metadata) > 1 {
            let cause = "it has another hard link, which would change with it or be parted from it";
            return Err(io::Error::new(ErrorKind::PermissionDenied, cause));
        }
        let bytes = self.fits(metadata.len()).is_ok().then(|| self.bytes(path)).transpose()?;
        Ok(Found { metadata: Some(metadata), bytes })
    }

    pub(crate) fn replace(
        &self,
        ctx: &ToolContext,
        path: &Path,
        old: &Found,
        bytes: &[u8],
    ) -> io::Result<()> {
        self.fits(bytes.len() as u64)?;
        let parent = self.make_folders(path.parent().unwrap_or(path))?;
        let mut new = TempFile::new(&parent)?;
        let mut is_alike = true;
        if old.metadata.is_some() {
            let (file, _) = self.open_file(path).map_err(changed_if_gone)?;
            is_alike = access::copy(&file, new.as_file()).is_ok();
        } else if let Some(owner) = &self.owner {
            access::hand_over(new.as_file(), owner)?;
        }
        if is_alike {
            new.write_all(bytes)?;
        } else {
            // Others might read the content here, so this only tries whether the disk has room.
            new.write_all(&vec![0; bytes.len()])?;
        }
        new.as_file().sync_all()?;
        if ctx.is_cancelled() {
            return Err(io::Error::other("the call was given up"));
        }
        self.check_unchanged(path, old)?;
        if is_alike {
            return new.replace(path.file_name().unwrap_or_default());
        }
        // A new file cannot stand in for it, as when it is another user's.
        drop(new);
        let mut file = self.dir.open_with(path, without_waiting().write(true))?;
        file.write_all(bytes)?;
        file.set_len(bytes.len() as u64)?;
        file.sync_all()
    }

    fn check_unchanged(&self, path: &Path, old: &Found) -> io::Result<()> {
        // A file's times are too coarse to show every write. They are read last, since that is quick.
        if let Some(bytes) = &old.bytes
            && !self.begins_with(path, bytes).map_err(changed_if_gone)?
        {
            return Err(changed());
        }
        let is_same = self.metadata_if_any(path)?.as_ref().map(stamp) == old.metadata.as_ref().map(stamp);
        if is_same { Ok(()) } else { Err(changed()) }
    }

    fn begins_with(&self, path: &Path, bytes: &[u8]) -> io::Result<bool> {
        let (mut file, _) = self.open_file(path)?;
        let mut buffer = vec![0; 64 << 10];
        for piece in bytes.chunks(buffer.len()) {
            let read = &mut buffer[..piece.len()];
            file.read_exact(read)?;
            if read != piece {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn metadata_if_any(&self, path: &Path) -> io::Result<Option<Metadata>> {
        match self.dir.metadata(or_dot(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    fn make_folders(&self, path: &Path) -> io::Result<Dir> {
        path.iter().try_fold(self.dir.try_clone()?, |parent, name| match parent.create_dir(name) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => parent.open_dir(name),
            made => {
                // Opened as a file, because the handle of a `Dir` cannot change an owner.
                #[cfg(unix)]
                if let (Ok(()), Some(owner)) = (&made, &self.owner) {
                    access::hand_over(&parent.open_with(name, without_waiting().read(true))?, owner)?;
                }
                made.and_then(|()| parent.open_dir(name))
            }
        })
    }
}

#[cfg(unix)]
fn stamp(file: &Metadata) -> impl PartialEq + use<> {
    use cap_std::fs::MetadataExt;
    (file.len(), file.ino(), file.ctime(), file.ctime_nsec())
}

#[cfg(not(unix))]
fn stamp(file: &Metadata) -> impl PartialEq + use<> {
    (file.len(), file.modified().ok())
}

pub(crate) fn changed() -> io::Error {
    io::Error::new(ErrorKind::ResourceBusy, "something else has changed it meanwhile. Read it again")
}

fn changed_if_gone(error: io::Error) -> io::Error {
    if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::UnexpectedEof) { changed() } else { error }
}

/// Refuses a path that only a folder can have.
pub(crate) fn names_a_file(path: &str) -> Result<(), ToolError> {
    if path.ends_with('/') {
        return Err(ToolError::invalid_input(format!("{path:?} names a folder, not a file.")));
    }
    Ok(())
}

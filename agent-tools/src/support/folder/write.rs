//! Replaces a file in one step.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use agent_core::ToolError;
use cap_std::fs::{Dir, Metadata};
use cap_tempfile::TempFile;

use super::walk::MAX_DEPTH;
use super::{Folder, cannot, or_dot, regular, without_waiting};

impl Folder {
    /// Writes a file for a model, and says so.
    pub(crate) fn write(&self, path: &str, bytes: &[u8]) -> Result<String, ToolError> {
        if path.ends_with('/') {
            return Err(ToolError::invalid_input(format!("{path:?} names a folder, not a file.")));
        }
        self.replace(&self.resolve(path)?, bytes).map_err(cannot("write", path))?;
        Ok(format!("Wrote {} bytes to {path}.", bytes.len()))
    }

    pub(crate) fn replace(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        self.fits(bytes.len() as u64)?;
        let old = match self.dir.metadata(or_dot(path)) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            found => Some(found?),
        };
        if let Some(old) = &old {
            regular(old)?;
            // A rename asks only the folder, so it would replace a file that is write-protected.
            match self.dir.open_with(path, without_waiting().write(true)) {
                Err(error) if error.kind() == ErrorKind::PermissionDenied => return Err(error),
                _ => {}
            }
        }
        let parent = self.make_folders(path.parent().unwrap_or(path))?;
        let mut new = TempFile::new(&parent)?;
        hand_over(new.as_file(), old.as_ref().or(self.owner.as_ref()));
        if let Some(old) = old {
            new.as_file().set_permissions(old.permissions())?;
        }
        new.write_all(bytes)?;
        new.as_file().sync_all()?;
        new.replace(path.file_name().unwrap_or_default())
    }

    fn make_folders(&self, path: &Path) -> io::Result<Dir> {
        if path.iter().count() >= MAX_DEPTH {
            return Err(io::Error::new(
                ErrorKind::InvalidInput,
                format!("it is over {MAX_DEPTH} levels deep"),
            ));
        }
        path.iter().try_fold(self.dir.try_clone()?, |parent, name| match parent.create_dir(name) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => parent.open_dir(name),
            made => {
                // Opened as a file, because the handle of a `Dir` cannot change an owner.
                #[cfg(unix)]
                if made.is_ok() && self.owner.is_some() {
                    hand_over(&parent.open_with(name, without_waiting().read(true))?, self.owner.as_ref());
                }
                made.and_then(|()| parent.open_dir(name))
            }
        })
    }
}

/// Gives a file the owner and group of another, as far as this process may.
#[cfg_attr(not(unix), expect(unused_variables))]
fn hand_over(file: &cap_std::fs::File, like: Option<&Metadata>) {
    #[cfg(unix)]
    if let Some(like) = like {
        use cap_std::fs::MetadataExt;
        let _ = std::os::unix::fs::fchown(file, None, Some(like.gid()));
        let _ = std::os::unix::fs::fchown(file, Some(like.uid()), None);
    }
}

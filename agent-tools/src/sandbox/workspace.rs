//! Keeps a workspace removable, whatever the code did to it.

use std::fs::Permissions;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

use crate::support::folder::walk::MAX_DEPTH;

/// Tidies the workspace when it is dropped, so also after a cancelled call.
pub(super) struct Tidy(pub(super) PathBuf);

impl Drop for Tidy {
    fn drop(&mut self) {
        // The code can change the workspace's mode, but cannot replace it.
        let tidied = std::fs::metadata(&self.0)
            .and_then(|old| std::fs::set_permissions(&self.0, opened(old.permissions())))
            .and_then(|()| Dir::open_ambient_dir(&self.0, cap_std::ambient_authority()))
            .map(|root| tidy(&root));
        if let Some(error) = tidied.err().filter(|error| error.kind() != io::ErrorKind::NotFound) {
            tracing::warn!(%error, "a sandbox's workspace could not be tidied");
        }
    }
}

fn tidy(root: &Dir) {
    let mut ahead = vec![PathBuf::from(".")];
    while let Some(parent) = ahead.pop() {
        for entry in root.read_dir(&parent).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                // Other code of the run may be removing it, and will tidy up in its turn.
                ahead.extend(make_removable(root, &parent.join(entry.file_name())));
            }
        }
    }
}

/// `remove_dir_all` stops at a folder that it may not enter, and needs a descriptor and a stack frame
/// for each level. So a folder that lies too deep is moved to the top. Gives where the folder now is.
fn make_removable(root: &Dir, folder: &Path) -> io::Result<PathBuf> {
    const LONGEST_PATH: usize = 2048;
    #[cfg(unix)]
    if cap_std::fs::MetadataExt::mode(&root.symlink_metadata(folder)?) & 0o700 != 0o700 {
        root.set_permissions(folder, cap_std::fs::PermissionsExt::from_mode(0o755))?;
    }
    if folder.iter().count() <= MAX_DEPTH + 1 && folder.as_os_str().len() <= LONGEST_PATH {
        return Ok(folder.to_owned());
    }
    let top = PathBuf::from(format!("./too-deep-{:016x}", fastrand::u64(..)));
    root.rename(folder, root, &top).map(|()| top)
}

fn opened(permissions: Permissions) -> Permissions {
    #[cfg(unix)]
    let permissions = {
        use std::os::unix::fs::PermissionsExt;
        Permissions::from_mode(permissions.mode() | 0o700)
    };
    permissions
}

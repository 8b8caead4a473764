//! Who may do what with a file: its owner, its mode, and its extended attributes, which hold its ACL.

use std::io;

use cap_std::fs::{File, Metadata};

/// Gives `new` all of them from `old`, or fails.
pub(super) fn copy(old: &File, new: &File) -> io::Result<()> {
    let metadata = old.metadata()?;
    hand_over(new, &metadata)?;
    #[cfg(any(target_os = "linux", target_vendor = "apple"))]
    attributes::copy(old, new)?;
    new.set_permissions(metadata.permissions())
}

/// Gives a file the owner and group of another.
#[cfg_attr(not(unix), expect(unused_variables))]
pub(super) fn hand_over(file: &File, like: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use cap_std::fs::MetadataExt;
        let own = file.metadata()?;
        if (own.uid(), own.gid()) != (like.uid(), like.gid()) {
            std::os::unix::fs::fchown(file, Some(like.uid()), Some(like.gid()))?;
        }
    }
    Ok(())
}

#[cfg(any(target_os = "linux", target_vendor = "apple"))]
mod attributes {
    use std::io;

    use cap_std::fs::File;
    use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};
    use rustix::io::Errno;

    /// Linux's limit, for the list of names and for one value.
    const MAX_BYTES: usize = 64 << 10;
    /// The kernel works these out from the content.
    const OF_THE_CONTENT: [&[u8]; 2] = [b"security.evm", b"security.ima"];

    pub(super) fn copy(old: &File, new: &File) -> io::Result<()> {
        let kept = names(old)?;
        // A new file gets its folder's default ACL, which the old one may have been rid of.
        for name in names(new)?.iter().filter(|name| !kept.contains(name)) {
            fremovexattr(new, name.as_slice())?;
        }
        for name in &kept {
            let wanted = value(old, name)?;
            if value(new, name).ok().as_ref() != Some(&wanted) {
                fsetxattr(new, name.as_slice(), &wanted, XattrFlags::empty())?;
            }
        }
        Ok(())
    }

    fn names(file: &File) -> io::Result<Vec<Vec<u8>>> {
        let mut list = vec![0u8; MAX_BYTES];
        let length = match flistxattr(file, &mut list[..]) {
            Err(Errno::NOTSUP) => 0,
            listed => listed?,
        };
        let names = list[..length].split(|&byte| byte == 0);
        Ok(names.filter(|name| !name.is_empty() && !OF_THE_CONTENT.contains(name)).map(Vec::from).collect())
    }

    fn value(file: &File, name: &[u8]) -> io::Result<Vec<u8>> {
        let mut value = vec![0u8; MAX_BYTES];
        let length = fgetxattr(file, name, &mut value[..])?;
        value.truncate(length);
        Ok(value)
    }
}

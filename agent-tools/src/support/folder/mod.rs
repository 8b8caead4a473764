//! A folder that no path leads out of, for the file tools and the sandbox's workspace.

mod access;
pub(crate) mod read;
pub(crate) mod rewrite;
pub(crate) mod text;
pub(crate) mod walk;
pub(crate) mod write;

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use agent_core::{ToolContext, ToolError};
use cap_std::fs::{Dir, File, Metadata, OpenOptions};

use super::allowance::{Allowance, Share};

const DEFAULT_MAX_FILE: u64 = 16 << 20;
/// As many as Linux follows.
const MAX_LINKS: usize = 40;
const MAX_PATH_BYTES: usize = 4096;
/// A smaller file is held without waiting for room.
const LARGE_FILE: u64 = 512 << 10;

/// The bytes of large files that the process works on at once. Each is held a few times over.
static IN_MEMORY: Allowance = Allowance::new(48 << 20);

#[derive(Debug)]
pub(crate) struct Folder {
    pub(crate) dir: Dir,
    /// The absolute paths by which a model or a link may name the folder.
    names: Vec<PathBuf>,
    /// The most bytes of one file that are held in memory.
    pub(crate) max_file: u64,
    /// Whose new files and folders are to be, if not this process's.
    pub(crate) owner: Option<Metadata>,
}

impl Folder {
    pub(crate) fn open(root: &Path, names: Vec<PathBuf>) -> io::Result<Self> {
        let dir = Dir::open_ambient_dir(root, cap_std::ambient_authority())?;
        Ok(Self { dir, names, max_file: DEFAULT_MAX_FILE, owner: None })
    }

    /// The path from the root, with no link or `..` in it. It need not exist.
    ///
    /// The confinement is `Dir`'s and does not rest on this. But `Dir` refuses an absolute link
    /// even to a place inside, and a rename onto a link would replace it in place of its target.
    pub(crate) fn resolve(&self, path: &str) -> Result<PathBuf, ToolError> {
        self.resolve_watched(path, |_| {})
    }

    /// Also shows `passed` each path on the way, those of links included.
    pub(crate) fn resolve_watched(
        &self,
        path: &str,
        mut passed: impl FnMut(&Path),
    ) -> Result<PathBuf, ToolError> {
        if path.len() > MAX_PATH_BYTES {
            return Err(ToolError::invalid_input(format!("A path has at most {MAX_PATH_BYTES} bytes.")));
        }
        let outside = || ToolError::forbidden(format!("{path:?} leads outside the working folder."));
        let mut reached = PathBuf::new();
        let mut ahead = Vec::new();
        let mut links = 0;
        self.follow(Path::new(path), &mut reached, &mut ahead).ok_or_else(outside)?;
        while let Some(step) = ahead.pop() {
            if step == ".." {
                reached.pop().then_some(()).ok_or_else(outside)?;
            } else if step != "." {
                reached.push(self.listed_as(step, &reached)?);
                passed(&reached);
                let Ok(target) = self.dir.read_link_contents(&reached) else { continue };
                links += 1;
                if links > MAX_LINKS {
                    return Err(ToolError::invalid_input(format!("{path:?} is a loop of links.")));
                }
                reached.pop();
                self.follow(&target, &mut reached, &mut ahead).ok_or_else(outside)?;
            }
        }
        Ok(reached)
    }

    /// A name that is not UTF-8 is listed with U+FFFD in it, which is all that a model can send back.
    fn listed_as(&self, name: OsString, parent: &Path) -> Result<OsString, ToolError> {
        let Some(listed) = name.to_str().filter(|name| name.contains('\u{FFFD}')) else { return Ok(name) };
        let names =
            self.dir.read_dir(or_dot(parent)).into_iter().flatten().flatten().map(|it| it.file_name());
        let mut alike = names.filter(|real| real.to_string_lossy() == listed);
        match (alike.next(), alike.next()) {
            (Some(_), Some(_)) => Err(ToolError::invalid_input(format!(
                "Several files are listed as {listed:?}, because their names are not UTF-8."
            ))),
            (real, _) => Ok(real.unwrap_or_else(|| name.clone())),
        }
    }

    fn follow(&self, mut path: &Path, reached: &mut PathBuf, ahead: &mut Vec<OsString>) -> Option<()> {
        if path.has_root() {
            path = self.names.iter().find_map(|name| path.strip_prefix(name).ok())?;
            reached.clear();
        }
        ahead.extend(path.iter().rev().map(OsString::from));
        Some(())
    }

    /// Opens a regular file, and gives its size.
    pub(crate) fn open_file(&self, path: &Path) -> io::Result<(File, u64)> {
        // Asked first, since merely opening a device can have an effect.
        regular(&self.dir.metadata(or_dot(path))?)?;
        let file = self.dir.open_with(path, without_waiting().read(true))?;
        let metadata = file.metadata()?;
        regular(&metadata)?;
        Ok((file, metadata.len()))
    }

    /// Blocks until there is room to hold the file in memory.
    pub(crate) fn room_for(&self, path: &Path, ctx: &ToolContext) -> Result<Share<'static>, ToolError> {
        let size = self.dir.metadata(path).map_or(0, |file| file.len());
        IN_MEMORY.take(if (LARGE_FILE..=self.max_file).contains(&size) { size } else { 0 }, ctx)
    }

    pub(crate) fn bytes(&self, path: &Path) -> io::Result<Vec<u8>> {
        let (file, size) = self.open_file(path)?;
        let mut bytes = Vec::new();
        if size <= self.max_file {
            bytes.try_reserve_exact(capacity_for(size as usize + 1))?;
            file.take(self.max_file.saturating_add(1)).read_to_end(&mut bytes)?;
        }
        self.fits(size.max(bytes.len() as u64))?;
        Ok(bytes)
    }

    pub(crate) fn fits(&self, size: u64) -> io::Result<()> {
        if size > self.max_file {
            let cause = format!("it is too large: {size} bytes, and the limit is {}", self.max_file);
            return Err(io::Error::new(ErrorKind::FileTooLarge, cause));
        }
        Ok(())
    }
}

/// The capacity for a buffer of `bytes`. glibc keeps a freed block of up to 32 MiB for the thread that had it,
/// so a pool of threads would keep one large file each. A larger block is given back, and its rest is never touched.
pub(crate) fn capacity_for(bytes: usize) -> usize {
    if bytes < 4 << 20 { bytes } else { bytes.max(33 << 20) }
}

/// A file can be swapped for a pipe after it was looked at, and opening a pipe waits for its other end.
fn without_waiting() -> OpenOptions {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    cap_std::fs::OpenOptionsExt::custom_flags(&mut options, rustix::fs::OFlags::NONBLOCK.bits() as i32);
    options
}

fn regular(metadata: &Metadata) -> io::Result<()> {
    if metadata.is_file() {
        return Ok(());
    }
    let what = if metadata.is_dir() { "a folder" } else { "a pipe, a socket or a device" };
    Err(io::Error::new(ErrorKind::InvalidInput, format!("it is {what}, not a regular file")))
}

pub(crate) fn or_dot(path: &Path) -> &Path {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
}

/// Words an error for the model. Those of `Dir` hold no path of the host's.
pub(crate) fn cannot(verb: &str, path: &str) -> impl Fn(io::Error) -> ToolError {
    move |error| {
        let kind = match error.kind() {
            ErrorKind::NotFound => ToolError::not_found,
            ErrorKind::PermissionDenied => ToolError::forbidden,
            ErrorKind::ResourceBusy => ToolError::conflict,
            ErrorKind::InvalidInput
            | ErrorKind::InvalidData
            | ErrorKind::FileTooLarge
            | ErrorKind::NotADirectory => ToolError::invalid_input,
            _ => ToolError::failed,
        };
        kind(format!("Cannot {verb} {path:?}: {error}."))
    }
}

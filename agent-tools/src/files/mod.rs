//! Read, write, edit, list and search the files below one folder.

#![expect(clippy::missing_errors_doc, reason = "a tool's doc comment is written for the model")]

mod change;
mod diff;
mod edit;
mod glob;
mod ignored;
mod protected;
mod search;

use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::{fmt, io};

use agent_core::tool::ToolOutput;
use agent_core::{ToolContext, ToolError, tool};

use self::change::{Shown, Target};
use self::edit::Edit;
use self::ignored::Ignored;
use self::protected::Protection;
use self::search::Matches;
use crate::support::folder::Folder;
use crate::support::folder::read::Lines;
use crate::support::folder::text::encoding_named;
use crate::support::folder::walk::Listing;

/// The file tools, confined to a root by the operating system.
///
/// `tools![Files = Files::new("work")?]` gives them all, and
/// `tools![read_only; Files::{file_read, file_list, file_search} = ..]` those that only read.
///
/// ```
/// use agent_core::{testing::call, tools};
/// use agent_tools::files::Files;
/// use serde_json::json;
///
/// # let folder = tempfile::tempdir()?;
/// # let root = folder.path();
/// let files = tools![Files = Files::new(root)?];
/// call(&files, "file_write", json!({"path": "notes/tide.txt", "content": "High at noon"}))?;
/// assert_eq!(std::fs::read_to_string(root.join("notes/tide.txt"))?, "High at noon");
///
/// // No path leads out of the root.
/// assert!(call(&files, "file_list", json!({"path": ".."})).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Files {
    folder: Folder,
    protection: Protection,
    shown: Shown,
    /// The bytes that writes have added, less those that they have taken away.
    growth: AtomicU64,
    max_growth: u64,
}

#[tool]
impl Files {
    /// Opens `root`, which has to be a folder.
    ///
    /// # Errors
    ///
    /// The system's error, with the path, if `root` does not exist, is not a folder or cannot be opened.
    pub fn new(root: impl AsRef<Path>) -> io::Result<Self> {
        let root = root.as_ref();
        let open = || Folder::open(root, vec![root.canonicalize()?, std::path::absolute(root)?]);
        let folder = open().map_err(|error| {
            io::Error::new(error.kind(), format!("cannot open the folder {}: {error}", root.display()))
        })?;
        let protection = Protection::default();
        Ok(Self { folder, protection, shown: Shown::default(), growth: 0.into(), max_growth: 1 << 30 })
    }

    /// Sets the most bytes of one file that are read, searched or written. The default is 16 MiB.
    #[must_use]
    pub fn max_file_size(mut self, bytes: u64) -> Self {
        self.folder.max_file = bytes;
        self
    }

    /// Sets how many bytes all writes together may add to the folder. The default is 1 GiB.
    #[must_use]
    pub fn max_growth(self, bytes: u64) -> Self {
        Self { max_growth: bytes, ..self }
    }

    /// Lets a model use the files that match these globs, such as `tests/**/*.pem`, though their names are
    /// those of secrets. `*` allows them all.
    ///
    /// # Errors
    ///
    /// `InvalidInput` if one of `globs` is not a valid glob.
    pub fn allow_secrets(mut self, globs: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<Self> {
        self.protection.allow(globs)?;
        Ok(self)
    }

    /// Read a text file, or look at an image.
    #[tool(read_only, private_output)]
    pub fn file_read(
        &self,
        ctx: &ToolContext,
        /// Relative to the working folder.
        path: &str,
        #[arg(default = 1, range(min = 1))] start_line: u32,
        /// The last line to read.
        end_line: Option<u32>,
        /// Only for a file that is not UTF-8.
        encoding: Option<&str>,
    ) -> Result<ToolOutput, ToolError> {
        let lines = Lines { first: start_line as usize, last: end_line.map(|line| line as usize) };
        self.folder.show(ctx, path, &self.protection.readable(&self.folder, path)?, lines, encoding)
    }

    /// Create a file, with any folders that it needs, or replace all of its content.
    #[tool(idempotent, destructive, trusted_output, preview = Self::diff_of_write)]
    pub fn file_write(
        &self,
        ctx: &ToolContext,
        path: &str,
        content: &str,
        /// Only for a file that is not UTF-8.
        encoding: Option<&str>,
    ) -> Result<String, ToolError> {
        let target = Target::open(self, ctx, "write", path)?;
        let bytes = target.rewritten(content, encoding)?;
        target.replace(&bytes)?;
        Ok(format!("Wrote {} bytes to {path}.", bytes.len()))
    }

    fn diff_of_write(
        &self,
        ctx: &ToolContext,
        path: &str,
        content: &str,
        encoding: Option<&str>,
    ) -> Result<String, ToolError> {
        let target = Target::open(self, ctx, "write", path)?;
        target.propose(&target.rewritten(content, encoding)?)?;
        target.diff_to(content, encoding)
    }

    /// Replace text in a file, and get the diff.
    #[tool(destructive, private_output, preview = Self::diff_of_edit)]
    pub fn file_edit(
        &self,
        ctx: &ToolContext,
        path: &str,
        /// The exact text to replace. It has to occur once, unless replace_all is set.
        #[arg(length(min = 1))]
        old: &str,
        /// The text to put in its place.
        new: &str,
        #[arg(default)] replace_all: bool,
        /// Only for a file that is not UTF-8.
        encoding: Option<&str>,
    ) -> Result<String, ToolError> {
        let target = Target::open(self, ctx, "edit", path)?;
        let (bytes, diff) = target.edited(&self.edit(path, old, new, replace_all, encoding)?)?;
        target.replace(&bytes).map(|()| diff)
    }

    fn diff_of_edit(
        &self,
        ctx: &ToolContext,
        path: &str,
        old: &str,
        new: &str,
        &replace_all: &bool,
        encoding: Option<&str>,
    ) -> Result<String, ToolError> {
        let target = Target::open(self, ctx, "edit", path)?;
        let (bytes, diff) = target.edited(&self.edit(path, old, new, replace_all, encoding)?)?;
        target.propose(&bytes).map(|()| diff)
    }

    fn edit<'a>(
        &self,
        path: &'a str,
        old: &'a str,
        new: &'a str,
        replace_all: bool,
        encoding: Option<&str>,
    ) -> Result<Edit<'a>, ToolError> {
        let encoding = encoding_named(encoding)?;
        Ok(Edit { path, old, new, replace_all, encoding, max_bytes: self.folder.max_file })
    }

    /// List a folder.
    #[tool(read_only, private_output)]
    pub fn file_list(
        &self,
        ctx: &ToolContext,
        #[arg(default = ".")] path: &str,
        /// Also list the folders inside, without what .gitignore names.
        #[arg(default)]
        recursive: bool,
    ) -> Result<Listing, ToolError> {
        let mut ignored = Ignored::new(&self.folder);
        self.folder.list(ctx, path, recursive, |path, kind| !(recursive && ignored.has(path, kind)))
    }

    /// Find lines by a regular expression, or files by name, leaving out what .gitignore names.
    #[tool(read_only, private_output)]
    pub fn file_search(
        &self,
        ctx: &ToolContext,
        /// A regular expression to find in each line. Without it, the files are listed.
        #[arg(length(max = 2000))]
        pattern: Option<&str>,
        /// Which files, such as `*.py` or `src/**/*.rs`.
        #[arg(length(max = 500))]
        glob: Option<&str>,
        /// The folder or file to search.
        #[arg(default = ".")]
        path: &str,
    ) -> Result<Matches, ToolError> {
        search::search(self, ctx, path, pattern, glob)
    }
}

impl fmt::Debug for Files {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Files").field("folder", &self.folder).finish_non_exhaustive()
    }
}

//! Read, write, edit, list and search the files below one folder.

mod edit;
mod ignored;
mod search;

use std::io;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use agent_core::tool::ToolOutput;
use agent_core::{ToolContext, ToolError, tool};

use self::ignored::Ignored;
pub use self::search::{Match, Matches};
use crate::support::folder::read::Lines;
use crate::support::folder::text::encoding_named;
pub use crate::support::folder::walk::{Entry, Kind, Listing};
use crate::support::folder::{Folder, cannot};

/// The file tools, confined to a root by the operating system.
///
/// `tools![Files = Files::new("work")?]` gives them all, and
/// `tools![read_only; Files::{file_read, file_list, file_search} = ..]` those that only read.
#[derive(Debug)]
pub struct Files {
    folder: Folder,
    /// The calls of one reply run at once, and two edits of a file must both land.
    writing: Mutex<()>,
}

#[tool]
impl Files {
    /// Opens `root`, which has to be a folder.
    pub fn new(root: impl AsRef<Path>) -> io::Result<Self> {
        let root = root.as_ref();
        let open = || Folder::open(root, vec![root.canonicalize()?, std::path::absolute(root)?]);
        let folder = open().map_err(|error| {
            io::Error::new(error.kind(), format!("cannot open the folder {}: {error}", root.display()))
        })?;
        Ok(Self { folder, writing: Mutex::new(()) })
    }

    /// Sets the most bytes of one file that are read, searched or written. The default is 16 MiB.
    #[must_use]
    pub fn max_file_size(mut self, bytes: u64) -> Self {
        self.folder.max_file = bytes;
        self
    }

    /// Read a text file, or look at an image.
    #[tool(read_only)]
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
        self.folder.show(ctx, path, lines, encoding)
    }

    /// Create a file, with any folders that it needs, or replace all of its content.
    #[tool(idempotent, destructive)]
    pub fn file_write(&self, path: &str, content: &str) -> Result<String, ToolError> {
        let _writing = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        self.folder.write(path, content.as_bytes())
    }

    /// Replace text in a file, and get the diff.
    #[tool(destructive)]
    pub fn file_edit(
        &self,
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
        let _writing = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        let file = self.folder.resolve(path)?;
        let failed = cannot("edit", path);
        let before = self.folder.bytes(&file).map_err(&failed)?;
        let edit = edit::Edit { path, old, new, replace_all, max_bytes: self.folder.max_file };
        let (after, diff) = edit.apply(&before, encoding_named(encoding)?)?;
        self.folder.replace(&file, &after).map_err(&failed)?;
        Ok(diff)
    }

    /// List a folder.
    #[tool(read_only)]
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
    #[tool(read_only)]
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
        search::search(&self.folder, ctx, path, pattern, glob)
    }
}

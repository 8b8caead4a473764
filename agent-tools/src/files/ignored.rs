//! What the ignore files inside the root name. The `ignore` crate's own walker opens paths with the
//! process's authority, so only its matcher is used.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use encoding_rs::UTF_8;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::support::folder::Folder;
use crate::support::folder::text::with_lf;
use crate::support::folder::walk::Kind;

/// A later one overrides an earlier one.
const IGNORE_FILES: [&str; 3] = [".git/info/exclude", ".gitignore", ".ignore"];
/// Compiling them cannot be interrupted.
const MAX_RULES: usize = 20_000;

pub(super) struct Ignored<'a> {
    folder: &'a Folder,
    rules: HashMap<PathBuf, Gitignore>,
}

impl<'a> Ignored<'a> {
    pub(super) fn new(folder: &'a Folder) -> Self {
        Self { folder, rules: HashMap::new() }
    }

    pub(super) fn has(&mut self, path: &Path, kind: Kind) -> bool {
        let nearest_verdict = path.ancestors().skip(1).find_map(|above| {
            let rules = self.rules.entry(above.to_owned()).or_insert_with(|| rules_in(self.folder, above));
            let verdict = rules.matched(path.strip_prefix(above).ok()?, kind == Kind::Folder);
            (!verdict.is_none()).then(|| verdict.is_ignore())
        });
        path.ends_with(".git") || nearest_verdict == Some(true)
    }
}

fn rules_in(folder: &Folder, path: &Path) -> Gitignore {
    let mut rules = GitignoreBuilder::new(".");
    for bytes in IGNORE_FILES.iter().filter_map(|name| folder.bytes(&path.join(name)).ok()) {
        for line in with_lf(&UTF_8.decode(&bytes).0).lines().take(MAX_RULES) {
            // Git too passes over a line that is not a pattern.
            let _ = rules.add_line(None, line);
        }
    }
    rules.build().unwrap_or_else(|_| Gitignore::empty())
}

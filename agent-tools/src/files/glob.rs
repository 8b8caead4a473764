//! Globs, as the host and a model write them.

use globset::{Error, Glob, GlobBuilder, GlobSet};

pub(super) fn set_of(globs: impl IntoIterator<Item = impl AsRef<str>>) -> Result<GlobSet, Error> {
    let globs = globs.into_iter().map(|glob| at_any_depth(glob.as_ref()));
    GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)
}

/// As in an ignore file, a glob with no `/` matches a name at any depth.
fn at_any_depth(glob: &str) -> Result<Glob, Error> {
    let glob = if glob.contains('/') { glob.trim_start_matches("./").into() } else { format!("**/{glob}") };
    GlobBuilder::new(&glob).literal_separator(true).build()
}

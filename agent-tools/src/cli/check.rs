//! `check`.

use std::path::Path;

use agent_core::{Catalog, snapshot};

use super::output::{fail, note, put};

pub(super) fn check(catalog: &Catalog, file: &Path, update: bool) -> u8 {
    let outcome = if update { snapshot::update(catalog, file) } else { snapshot::check(catalog, file) };
    outcome.map_or_else(fail, |report| {
        put(&format!("{report}\n"));
        if update {
            note(format_args!("{} is up to date.", file.display()));
        } else if !report.changes().is_empty() {
            note("To accept these changes, run again with --update.");
        }
        u8::from(report.is_breaking() && !update)
    })
}

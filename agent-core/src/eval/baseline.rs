//! A saved report, and what has changed since.

use std::collections::HashMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::error::EvalError;
use super::share::Share;
use crate::files;
use crate::model::Usage;
use crate::version::Version;

pub(super) type ReportVersion = Version<1>;

/// As much of a report as another is compared with.
#[derive(Deserialize)]
pub(super) struct Baseline {
    #[serde(rename = "version")]
    _version: ReportVersion,
    model: String,
    usage: Usage,
    #[serde(flatten)]
    tally: Tally,
    cases: Vec<SavedCase>,
}

#[derive(Deserialize)]
struct SavedCase {
    name: String,
    #[serde(flatten)]
    tally: Tally,
}

/// How many runs passed, of those that were scored.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Tally {
    pub(super) passed: usize,
    pub(super) failed: usize,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Comparison {
    pub(super) model: String,
    #[serde(flatten)]
    pub(super) tally: Tally,
    pub(super) usage: Usage,
    pub(super) worse: Vec<Change>,
    pub(super) better: Vec<Change>,
    pub(super) added: Vec<String>,
    pub(super) removed: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Change {
    pub(super) name: String,
    pub(super) before: Tally,
    pub(super) now: Tally,
}

impl Tally {
    pub(super) fn scored(self) -> usize {
        self.passed.saturating_add(self.failed)
    }

    pub(super) fn share(self) -> Share {
        Share::new(self.passed, self.scored())
    }
}

impl Baseline {
    pub(super) fn read(path: &Path) -> Result<Self, EvalError> {
        let text = files::read_text(path).map_err(|error| EvalError::about(path, error))?;
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|error| EvalError::about(path, format!("this is not an evaluation's report: {error}")))
    }

    pub(super) fn compare<'a>(self, cases: impl Iterator<Item = (&'a str, Tally)>) -> Comparison {
        let mut earlier: HashMap<&str, Tally> =
            self.cases.iter().map(|case| (&*case.name, case.tally)).collect();
        let mut worse = Vec::new();
        let mut better = Vec::new();
        let mut added = Vec::new();
        for (name, now) in cases {
            let Some(before) = earlier.remove(name) else {
                added.push(name.to_owned());
                continue;
            };
            let gain = now.share().fraction() - before.share().fraction();
            if gain != 0.0 && now.scored() > 0 && before.scored() > 0 {
                let changes = if gain < 0.0 { &mut worse } else { &mut better };
                changes.push(Change { name: name.to_owned(), before, now });
            }
        }
        let names = self.cases.iter().map(|case| &case.name);
        let removed = names.filter(|name| earlier.contains_key(name.as_str())).cloned().collect();
        Comparison { model: self.model, tally: self.tally, usage: self.usage, worse, better, added, removed }
    }
}

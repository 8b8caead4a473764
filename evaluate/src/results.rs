//! The file of results, which has a line for each case and lets a stopped run go on.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lines;
use crate::trial::Outcome;

const VERSION: u32 = 1;
/// How every line starts.
const OPENING: &str = "{\"version\":";

/// What results must have in common to be counted together.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub model: String,
    pub max_tokens: u32,
}

#[derive(Serialize, Deserialize)]
struct Line {
    version: u32,
    id: String,
    #[serde(flatten)]
    setup: Setup,
    #[serde(flatten)]
    outcome: Outcome,
}

pub struct Results {
    path: PathBuf,
    file: File,
    setup: Setup,
    /// By the case's id.
    pub outcomes: HashMap<String, Outcome>,
}

impl Results {
    /// Creates the file if there is none. One that holds anything else is left as it is.
    pub fn open(path: &Path, setup: Setup) -> anyhow::Result<Self> {
        let file = File::options().append(true).create(true).open(path);
        let mut file = file.with_context(|| format!("cannot write to {path:?}"))?;
        file.try_lock().with_context(|| format!("cannot lock {path:?}, which another run may be using"))?;
        let text = lines::read_text(path)?;
        let whole = without_torn_line(&text);
        let outcomes = parse(path, whole, &setup)?;
        if whole.len() < text.len() {
            file.set_len(whole.len() as u64)?;
        } else if !whole.is_empty() && !whole.ends_with('\n') {
            file.write_all(b"\n")?;
        }
        Ok(Self { path: path.into(), file, setup, outcomes })
    }

    pub fn append(&mut self, id: &str, outcome: Outcome) -> anyhow::Result<()> {
        let line = Line { version: VERSION, id: id.into(), setup: self.setup.clone(), outcome };
        let text = serde_json::to_string(&line)? + "\n";
        self.file.write_all(text.as_bytes()).with_context(|| format!("cannot write to {:?}", self.path))?;
        self.outcomes.insert(line.id, line.outcome);
        Ok(())
    }
}

pub fn read(path: &Path, setup: &Setup) -> anyhow::Result<HashMap<String, Outcome>> {
    parse(path, without_torn_line(&lines::read_text(path)?), setup)
}

fn parse(path: &Path, text: &str, setup: &Setup) -> anyhow::Result<HashMap<String, Outcome>> {
    let mut outcomes = HashMap::new();
    lines::parse(path, text, |line: Value| {
        ensure!(line["version"] == VERSION, "it is not a result of version {VERSION}");
        let Line { id, setup: theirs, outcome, .. } = serde_json::from_value(line)?;
        let Setup { model, max_tokens } = &theirs;
        ensure!(
            theirs == *setup,
            "it was run with --model {model:?} --max-tokens {max_tokens}: name another file"
        );
        outcomes.insert(id, outcome);
        Ok(())
    })?;
    Ok(outcomes)
}

/// A run that was killed, or ran out of disk, can leave the start of a line.
fn without_torn_line(text: &str) -> &str {
    let (whole, last) = text.split_at(text.rfind('\n').map_or(0, |at| at + 1));
    let is_ours = last.starts_with(OPENING) || OPENING.starts_with(last);
    if is_ours && serde_json::from_str::<Value>(last).is_err_and(|error| error.is_eof()) {
        whole
    } else {
        text
    }
}

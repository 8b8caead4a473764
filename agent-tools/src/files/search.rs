//! Finds files by a glob, and lines by a regular expression.

use std::path::Path;

use agent_core::{ToolContext, ToolError};
use encoding_rs::UTF_8;
use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ignored::Ignored;
use crate::support::folder::text::with_lf;
use crate::support::folder::walk::{Kind, Walk, spelt, still_wanted};
use crate::support::folder::{Folder, cannot};

const MAX_MATCHES: usize = 200;
const MAX_LINE_BYTES: usize = 240;

/// What a search found.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
#[non_exhaustive]
pub struct Matches {
    /// In order of path.
    pub matches: Vec<Match>,
    /// What was left out, and why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// A file, or a line of one.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[non_exhaustive]
pub struct Match {
    /// From the working folder.
    pub path: String,
    /// Counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The line, or the part of a long one around the match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

pub(super) fn search(
    folder: &Folder,
    ctx: &ToolContext,
    path: &str,
    pattern: Option<&str>,
    glob: Option<&str>,
) -> Result<Matches, ToolError> {
    let pattern = pattern.filter(|pattern| !pattern.is_empty()).map(Regex::new).transpose();
    let pattern = pattern.map_err(|error| ToolError::invalid_input(format!("pattern: {error}")))?;
    let glob = glob.filter(|glob| !glob.is_empty()).map(matcher).transpose()?;
    let start = folder.resolve(path)?;
    let mut walk = Walk::new(folder, &start).map_err(cannot("search", path))?;
    let mut ignored = Ignored::new(folder);
    let mut found = Matches::default();
    // A model may spell the glob from the root, or from the folder that it searches.
    let wanted = |file: &Path| {
        let below = file.strip_prefix(&start).unwrap_or(file);
        glob.as_ref().is_none_or(|glob| glob.is_match(file) || glob.is_match(below))
    };
    while let Some((file, kind)) = walk.next() {
        still_wanted(ctx)?;
        match (kind, &pattern) {
            _ if file != start && ignored.has(&file, kind) => {}
            (Kind::Folder, _) => walk.enter(&file),
            _ if !wanted(&file) => {}
            (_, None) => found.matches.push(Match { path: spelt(&file), line: None, text: None }),
            (Kind::File, Some(pattern)) => match folder.bytes(&file) {
                Ok(bytes) => found.add_lines(&file, &bytes, pattern),
                Err(error) => walk.pass_over(&file, &error),
            },
            _ => {}
        }
        if found.matches.len() > MAX_MATCHES {
            found.matches.truncate(MAX_MATCHES);
            found.notes.push(format!("Cut at {MAX_MATCHES} matches."));
            break;
        }
    }
    found.notes.extend(walk.notes());
    Ok(found)
}

impl Matches {
    fn add_lines(&mut self, file: &Path, bytes: &[u8], pattern: &Regex) {
        let (text, _, malformed) = UTF_8.decode(bytes);
        if text.contains('\0') {
            return;
        }
        if malformed && self.notes.is_empty() {
            let example = spelt(file);
            self.notes.push(format!("In files that are not UTF-8, such as {example}, only ASCII can match."));
        }
        let text = with_lf(&text);
        let matches = text.lines().zip(1..).filter_map(|(text, line)| {
            let text = excerpt(text, pattern.find(text)?.start());
            Some(Match { path: spelt(file), line: Some(line), text: Some(text) })
        });
        self.matches.extend(matches.take(MAX_MATCHES + 1));
    }
}

fn excerpt(line: &str, at: usize) -> String {
    if line.len() <= MAX_LINE_BYTES {
        return line.to_owned();
    }
    let start = line.floor_char_boundary(at.saturating_sub(MAX_LINE_BYTES / 4));
    let end = line.floor_char_boundary(start + MAX_LINE_BYTES);
    let mark = |cut| if cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), &line[start..end], mark(end < line.len()))
}

/// As in an ignore file, a glob with no `/` matches a name at any depth.
fn matcher(glob: &str) -> Result<GlobMatcher, ToolError> {
    let glob = if glob.contains('/') { glob.trim_start_matches("./").into() } else { format!("**/{glob}") };
    match GlobBuilder::new(&glob).literal_separator(true).build() {
        Ok(glob) => Ok(glob.compile_matcher()),
        Err(error) => Err(ToolError::invalid_input(format!("glob: {}", error.kind()))),
    }
}

//! Finds files by a glob, and lines by a regular expression.

use std::io;
use std::path::Path;

use agent_core::{ToolContext, ToolError};
use encoding_rs::UTF_8;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ignored::Ignored;
use super::protected::IS_SECRET;
use super::{Files, glob};
use crate::support::folder::cannot;
use crate::support::folder::text::{binary, with_lf};
use crate::support::folder::walk::{Kind, Walk, spelt};
use crate::support::pattern::{Pattern, Verdict};
use crate::support::still_wanted;

const MAX_MATCHES: usize = 200;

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
    Files { folder, protection, .. }: &Files,
    ctx: &ToolContext,
    path: &str,
    pattern: Option<&str>,
    glob: Option<&str>,
) -> Result<Matches, ToolError> {
    let mut pattern = pattern.filter(|pattern| !pattern.is_empty()).map(Pattern::new).transpose()?;
    let glob = glob.filter(|glob| !glob.is_empty()).map(|glob| glob::set_of([glob])).transpose();
    let glob = glob.map_err(|error| ToolError::invalid_input(format!("glob: {}", error.kind())))?;
    let start = protection.readable(folder, path)?;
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
        match (kind, &mut pattern) {
            _ if file != start && ignored.has(&file, kind) => {}
            (Kind::Folder, _) => walk.enter(&file),
            _ if !wanted(&file) => {}
            (_, None) => found.matches.push(Match { path: spelt(&file), line: None, text: None }),
            (Kind::File, _) if protection.is_secret(&file) => {
                walk.pass_over(&file, &io::Error::other(IS_SECRET))
            }
            (Kind::File, Some(pattern)) => {
                let _room = folder.room_for(&file, ctx)?;
                let unread = match folder.bytes(&file) {
                    Ok(bytes) => found.add_lines(ctx, &file, &bytes, pattern)?,
                    Err(error) => Some(error),
                };
                unread.inspect(|why| walk.pass_over(&file, why));
            }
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
    /// Gives the reason if any of the file was not searched.
    fn add_lines(
        &mut self,
        ctx: &ToolContext,
        file: &Path,
        bytes: &[u8],
        pattern: &mut Pattern,
    ) -> Result<Option<io::Error>, ToolError> {
        let (text, _, malformed) = UTF_8.decode(bytes);
        if text.contains('\0') {
            return Ok(Some(binary()));
        }
        if malformed && self.notes.is_empty() {
            let example = spelt(file);
            self.notes.push(format!("In files that are not UTF-8, such as {example}, only ASCII can match."));
        }
        let mut unread = None;
        for (text, line) in with_lf(&text).split_terminator('\n').zip(1..) {
            match pattern.judge(text, ctx)? {
                Verdict::Found(text) => {
                    self.matches.push(Match { path: spelt(file), line: Some(line), text: Some(text) });
                }
                Verdict::TooLong => unread = unread.or(Some(line)),
                Verdict::Absent => {}
            }
            if self.matches.len() > MAX_MATCHES {
                break;
            }
        }
        Ok(unread.map(|line| io::Error::other(format!("at line {line}, {}", Verdict::TOO_LONG))))
    }
}

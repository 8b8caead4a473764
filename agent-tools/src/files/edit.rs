//! Replaces text in a file's bytes, and leaves every other byte as it was.

use std::ops::Range;

use agent_core::{ToolContext, ToolError};
use encoding_rs::Encoding;

use super::diff;
use crate::support::folder::text::{decode, encode, ends_lines_in_cr, with_lf};
use crate::support::folder::{cannot, capacity_for};
use crate::support::still_wanted;

pub(super) struct Edit<'a> {
    pub(super) path: &'a str,
    pub(super) old: &'a str,
    pub(super) new: &'a str,
    pub(super) replace_all: bool,
    pub(super) encoding: &'static Encoding,
    pub(super) max_bytes: u64,
}

impl Edit<'_> {
    /// The new bytes, and a unified diff.
    pub(super) fn apply(&self, ctx: &ToolContext, bytes: &[u8]) -> Result<(Vec<u8>, String), ToolError> {
        let before = decode(bytes, self.encoding).map_err(cannot("edit", self.path))?;
        let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((self.encoding, 0));
        let (mark, body) = bytes.split_at(mark);
        let name = encoding.name();
        if encode(&before, encoding).as_deref() != Some(body) {
            return Err(self.refusal(format!("saving it as {name} would change other bytes")));
        }
        // The match is in what the model read.
        let shown = with_lf(&before);
        let [old, new] = [self.old, self.new].map(|text| match ends_lines_in_cr(&before) {
            true => text.replace("\r\n", "\n").replace('\r', "\n"),
            false => text.replace("\r\n", "\n"),
        });
        if old == new {
            return Err(self.refusal("`old` and `new` are the same"));
        }
        self.check_matches(&shown, &old)?;
        let places = || shown.match_indices(&old).map(|(at, _)| at..at + old.len());
        let after = self.replaced(ctx, &before, places(), &new)?;
        let body = encode(&after, encoding)
            .ok_or_else(|| self.refusal(format!("`new` has a character that {name} lacks")))?;
        let mut edited = Vec::with_capacity(capacity_for(mark.len() + body.len()));
        edited.extend_from_slice(mark);
        edited.extend_from_slice(&body);
        Ok((edited, diff::of_replacing(self.path, &shown, places(), &new)))
    }

    /// `places` are counted as if every line ended in LF.
    fn replaced(
        &self,
        ctx: &ToolContext,
        text: &str,
        places: impl Iterator<Item = Range<usize>>,
        new: &str,
    ) -> Result<String, ToolError> {
        let mut crlfs = text.match_indices("\r\n").peekable();
        let mut passed = 0;
        let mut in_text = |at: usize| {
            while crlfs.next_if(|(crlf, _)| *crlf < at + passed).is_some() {
                passed += 1;
            }
            at + passed
        };
        let mut line_ends = text.match_indices('\n').map(|(at, _)| at).peekable();
        let mut ending = if ends_lines_in_cr(text) { "\r" } else { "\n" };
        let mut after = String::with_capacity(capacity_for(text.len() + new.len()));
        let mut copied = 0;
        for place in places {
            still_wanted(ctx)?;
            let start = in_text(place.start);
            // New lines end as the line of the match does, or else as the last one that has an end.
            while let Some(&end) = line_ends.peek() {
                ending = if text[..end].ends_with('\r') { "\r\n" } else { "\n" };
                if end >= start {
                    break;
                }
                line_ends.next();
            }
            after.push_str(&text[copied..start]);
            after.push_str(&new.replace('\n', ending));
            copied = in_text(place.end);
            if after.len() as u64 > self.max_bytes {
                return Err(self.refusal(format!("it would be over the limit of {} bytes", self.max_bytes)));
            }
        }
        Ok(after + &text[copied..])
    }

    fn check_matches(&self, shown: &str, old: &str) -> Result<(), ToolError> {
        let Some(first) = shown.find(old) else {
            return Err(
                self.refusal("`old` is not in it. Read the file, and copy the text with its indentation")
            );
        };
        // A second match may overlap the first.
        let rest = shown.ceil_char_boundary(first + 1);
        let Some(second) = shown[rest..].find(old).filter(|_| !self.replace_all) else { return Ok(()) };
        let [first, second] = [first, rest + second].map(|at| 1 + shown[..at].matches('\n').count());
        Err(self.refusal(format!(
            "`old` occurs {} times, first on lines {first} and {second}. \
             Add the text around it, or set replace_all",
            shown.matches(old).count().max(2)
        )))
    }

    fn refusal(&self, cause: impl AsRef<str>) -> ToolError {
        ToolError::invalid_input(format!("Cannot edit {:?}: {}.", self.path, cause.as_ref()))
    }
}

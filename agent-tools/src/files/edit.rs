//! Replaces text in a file's bytes, and leaves every other byte as it was.

use std::ops::Range;
use std::time::Duration;

use agent_core::ToolError;
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use similar::TextDiff;

use crate::support::folder::cannot;
use crate::support::folder::text::{decode, with_lf};

/// After this the diff is still right, but may not be the shortest.
const DIFF_TIME: Duration = Duration::from_secs(2);

pub(super) struct Edit<'a> {
    pub(super) path: &'a str,
    pub(super) old: &'a str,
    pub(super) new: &'a str,
    pub(super) replace_all: bool,
    pub(super) max_bytes: u64,
}

impl Edit<'_> {
    /// The new bytes, and a unified diff.
    pub(super) fn apply(
        &self,
        bytes: &[u8],
        encoding: &'static Encoding,
    ) -> Result<(Vec<u8>, String), ToolError> {
        let before = decode(bytes, encoding).map_err(cannot("edit", self.path))?;
        let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((encoding, 0));
        let (mark, body) = bytes.split_at(mark);
        let name = encoding.name();
        if encode(&before, encoding).as_deref() != Some(body) {
            return Err(self.refusal(format!("saving it as {name} would change other bytes")));
        }
        let shown = with_lf(&before);
        let after = self.replaced(&before, &shown)?;
        let body = encode(&after, encoding)
            .ok_or_else(|| self.refusal(format!("`new` has a character that {name} lacks")))?;
        let shown_after = with_lf(&after);
        let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(shown.as_str(), shown_after.as_str());
        Ok(([mark, &body].concat(), diff.unified_diff().header(self.path, self.path).to_string()))
    }

    /// Matches in `shown`, which is what the model read, and replaces in `text`.
    fn replaced(&self, text: &str, shown: &str) -> Result<String, ToolError> {
        let old = with_lf(self.old);
        let new = with_lf(self.new);
        if old == new {
            return Err(self.refusal("`old` and `new` are the same"));
        }
        self.check_matches(shown, &old)?;
        // Where `shown` is one byte shorter than `text`.
        let crlfs: Vec<usize> = text.match_indices("\r\n").enumerate().map(|(n, (at, _))| at - n).collect();
        let in_text = |at: usize| at + crlfs.partition_point(|&crlf| crlf < at);
        let mut endings = line_endings(text).peekable();
        let mut after = String::new();
        let mut copied = 0;
        let mut ending = "\n";
        for (at, _) in shown.match_indices(&old) {
            let start = in_text(at);
            let end = in_text(at + old.len());
            // New lines end as the line of the match does, or else as the last one that has an end.
            while let Some(next) = endings.peek() {
                ending = &text[next.clone()];
                if next.start >= start {
                    break;
                }
                endings.next();
            }
            after.push_str(&text[copied..start]);
            after.push_str(&new.replace('\n', ending));
            copied = end;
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

fn line_endings(text: &str) -> impl Iterator<Item = Range<usize>> {
    text.match_indices(['\r', '\n']).filter_map(|(at, found)| match found {
        "\n" if text[..at].ends_with('\r') => None,
        _ => Some(at..at + if text[at..].starts_with("\r\n") { 2 } else { 1 }),
    })
}

fn encode(text: &str, encoding: &'static Encoding) -> Option<Vec<u8>> {
    // encoding_rs reads UTF-16, but does not write it.
    if encoding == UTF_16LE || encoding == UTF_16BE {
        let bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
        return Some(text.encode_utf16().flat_map(bytes).collect());
    }
    let (bytes, _, unmappable) = encoding.encode(text);
    (!unmappable).then(|| bytes.into_owned())
}

//! The bytes that replace a file's, saved in the way that it was. A model reads no byte order mark and only
//! LF, so it cannot be left to keep them.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use encoding_rs::{Encoding, UTF_8};
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::text::{decode, encode, ends_lines_in_cr, with_lf};

/// After this, more lines count as changed than have to.
const DIFF_TIME: Duration = Duration::from_secs(2);
/// More than the arguments of a call can hold.
const MAX_COMPARED_LINES: usize = 1 << 20;

/// `old` is empty for a new file.
pub(crate) fn saved_like(old: &[u8], content: &str, named: Option<&'static Encoding>) -> io::Result<Vec<u8>> {
    let (encoding, mark) = Encoding::for_bom(old).unwrap_or((named.unwrap_or(UTF_8), 0));
    let content = if mark > 0 { content.strip_prefix('\u{FEFF}').unwrap_or(content) } else { content };
    let (before, _, is_malformed) = encoding.decode(old);
    if before.contains('\0') && named.is_none() {
        return Ok(content.into());
    }
    if is_malformed && named.is_none() && !content.is_ascii() {
        decode(old, encoding).map_err(|fault| {
            io::Error::new(fault.kind(), format!("{fault}. To save it as UTF-8 instead, give utf-8"))
        })?;
    }
    if !is_malformed && with_lf(&before) == content {
        return Ok(old.to_owned());
    }
    let after = with_endings_of(&before, content);
    let body = encode(&after, encoding).ok_or_else(|| {
        let cause = format!("the content has a character that {} lacks", encoding.name());
        io::Error::new(ErrorKind::InvalidInput, cause)
    })?;
    Ok([&old[..mark], &body].concat())
}

fn with_endings_of(before: &str, content: &str) -> String {
    if content.contains("\r\n") || !before.contains('\r') {
        return content.to_owned();
    }
    if ends_lines_in_cr(before) {
        return content.replace('\n', "\r");
    }
    if before.matches("\r\n").count() == before.matches('\n').count() {
        return content.replace('\n', "\r\n");
    }
    with_mixed_endings(before, content)
}

/// A line that stays keeps its ending. A new one ends as the line that it replaces or follows.
fn with_mixed_endings(before: &str, content: &str) -> String {
    let old: Vec<&str> = before.lines().take(MAX_COMPARED_LINES).collect();
    let ended = before.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    let is_crlf: Vec<bool> = ended.take(MAX_COMPARED_LINES).map(|line| line.ends_with("\r\n")).collect();
    let new: Vec<&str> = content.lines().collect();
    let mut after = String::with_capacity(content.len());
    let deadline = Instant::now() + DIFF_TIME;
    for change in capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline)) {
        let (tag, from, to) = change.as_tag_tuple();
        for (nth, line) in to.enumerate() {
            let model = match tag {
                DiffTag::Insert => from.start.saturating_sub(1),
                _ => (from.start + nth).min(from.end - 1),
            };
            after.push_str(new[line]);
            if line + 1 < new.len() || content.ends_with('\n') {
                after.push_str(if is_crlf.get(model).or(is_crlf.last()) == Some(&true) {
                    "\r\n"
                } else {
                    "\n"
                });
            }
        }
    }
    after
}

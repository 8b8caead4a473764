//! A unified diff whose cost follows the size of the changes, and not that of the file.

use std::fmt::Write;
use std::ops::Range;
use std::time::{Duration, Instant};

use similar::TextDiff;

const CONTEXT_LINES: usize = 3;
/// A line of a minified file is shown in part.
const CONTEXT_BYTES: usize = 4 << 10;
/// Of the text before, and of the text after. The arguments of a call hold no more.
const MAX_COMPARED: usize = 1 << 20;
/// After this the diff is still right, but may not be the shortest.
const DIFF_TIME: Duration = Duration::from_secs(2);

/// The diff of putting `new` in each of `places`, which are in order.
pub(super) fn of_replacing(
    path: &str,
    text: &str,
    places: impl Iterator<Item = Range<usize>>,
    new: &str,
) -> String {
    let mut places = places.peekable();
    let mut diff = Diff::new(path);
    let mut counted = 0;
    while let Some(first) = places.next() {
        let start = context_before(text, first.start);
        let mut after = [&text[start..first.start], new].concat();
        let mut last = first;
        let mut end = context_after(text, last.end);
        while after.len().max(last.end - start) <= diff.room
            && let Some(next) =
                places.next_if(|next| next.start <= end || context_before(text, next.start) <= end)
        {
            after.extend([&text[last.end..next.start], new]);
            last = next;
            end = context_after(text, last.end);
        }
        after.push_str(&text[last.end..end]);
        diff.pass(text[counted..start].matches('\n').count());
        counted = start;
        let is_mid_line = |at: usize| at > 0 && at < text.len() && !text[..at].ends_with('\n');
        let opening = if is_mid_line(start) { "…" } else { "" };
        let closing = if is_mid_line(end) { "…\n" } else { "" };
        if !diff.add(&[opening, &text[start..end], closing].concat(), &[opening, &after, closing].concat()) {
            break;
        }
    }
    diff.text
}

/// The diff of two whole texts.
pub(super) fn between(path: &str, before: &str, after: &str) -> String {
    let same = |pair: &(u8, u8)| pair.0 == pair.1;
    let start = before.floor_char_boundary(before.bytes().zip(after.bytes()).take_while(same).count());
    let tail = before[start..].bytes().rev().zip(after[start..].bytes().rev()).take_while(same).count();
    let end = before.ceil_char_boundary(before.len() - tail);
    let new = &after[start..after.len() - (before.len() - end)];
    of_replacing(path, before, std::iter::once(start..end), new)
}

fn context_before(text: &str, at: usize) -> usize {
    let limit = text.floor_char_boundary(at.saturating_sub(CONTEXT_BYTES));
    let starts = text[limit..at].rmatch_indices('\n').map(|(ending, _)| limit + ending + 1);
    starts.chain((limit == 0).then_some(0)).take(CONTEXT_LINES + 1).last().unwrap_or(limit)
}

fn context_after(text: &str, at: usize) -> usize {
    let limit = text.floor_char_boundary(at + CONTEXT_BYTES);
    let ends = text[at..limit].match_indices('\n').map(|(ending, _)| at + ending + 1);
    ends.chain((limit == text.len()).then_some(limit)).take(CONTEXT_LINES + 1).last().unwrap_or(limit)
}

struct Diff {
    text: String,
    room: usize,
    deadline: Instant,
    /// The lines before the part that is compared next, in the old text and in the new.
    old_lines: usize,
    new_lines: usize,
}

impl Diff {
    fn new(path: &str) -> Self {
        // A name with a line break in it could pass for lines of the diff.
        let path = if path.contains(char::is_control) { format!("{path:?}") } else { path.to_owned() };
        let text = format!("--- {path}\n+++ {path}\n");
        Self { text, room: MAX_COMPARED, deadline: Instant::now() + DIFF_TIME, old_lines: 0, new_lines: 0 }
    }

    fn pass(&mut self, lines: usize) {
        self.old_lines += lines;
        self.new_lines += lines;
    }

    /// Says whether there is room for more.
    fn add(&mut self, before: &str, after: &str) -> bool {
        let size = before.len().max(after.len());
        let [old, new] = [before, after].map(|text| {
            text[..text.floor_char_boundary(self.room)].split_inclusive('\n').collect::<Vec<_>>()
        });
        let compared = TextDiff::configure().deadline(self.deadline).diff_slices(&old, &new);
        for hunk in compared.grouped_ops(CONTEXT_LINES) {
            let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
            let from = span(self.old_lines, first.old_range().start..last.old_range().end);
            let to = span(self.new_lines, first.new_range().start..last.new_range().end);
            let _ = writeln!(self.text, "@@ -{from} +{to} @@");
            for line in hunk.iter().flat_map(|change| compared.iter_changes(change)) {
                let ending =
                    if line.value().ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
                let _ = write!(self.text, "{}{}{ending}", line.tag(), line.value());
            }
        }
        self.new_lines = (self.new_lines + new.len()).saturating_sub(old.len());
        let Some(room) = self.room.checked_sub(size) else {
            self.text.push_str("[cut: the rest of the diff]\n");
            return false;
        };
        self.room = room;
        true
    }
}

fn span(lines_before: usize, lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines_before + lines.start),
        1 => format!("{}", lines_before + lines.start + 1),
        count => format!("{},{count}", lines_before + lines.start + 1),
    }
}

//! Reduces links to Rust items to their text. A model cannot follow them; it may follow a URL.

use std::collections::HashMap;
use std::net::Ipv6Addr;

use super::lines::{Kind, Line};

/// Keeps the search for a closing bracket short, whatever the text.
const LONGEST_LINK: usize = 512;

/// The reference definitions of one comment: each label, and whether it names a Rust item.
pub(super) struct Links<'a>(HashMap<&'a str, bool>);

impl<'a> Links<'a> {
    pub(super) fn defined_in(lines: &[Line<'a>]) -> Self {
        let prose = || lines.iter().filter(|line| line.kind != Kind::Fenced);
        let definitions = prose().filter_map(|line| definition(line.text));
        let others: Vec<&str> =
            prose().map(|line| line.text).filter(|text| definition(text).is_none()).collect();
        // `[Default]: Oslo` is a sentence, unless something links to it.
        let is_used = |label: &str| {
            let link = format!("[{label}]");
            others.iter().any(|text| text.contains(&link))
        };
        let names_item =
            |label, target| leads_to_item(label, target) && (is_marked(target) || is_used(label));
        Self(definitions.map(|(label, target)| (label, names_item(label, target))).collect())
    }

    pub(super) fn is_intra_doc_definition(&self, text: &str) -> bool {
        definition(text).is_some_and(|(label, _)| self.0.get(label) == Some(&true))
    }

    pub(super) fn reduce(&self, mut rest: &str) -> String {
        let mut out = String::with_capacity(rest.len());
        while let Some(start) = rest.find(['[', '`', '\\']) {
            out += &rest[..start];
            rest = &rest[start..];
            let is_index = out.ends_with(|c: char| c.is_alphanumeric() || matches!(c, '_' | ']' | '!'));
            if let Some((text, after)) = self.link_at(rest).filter(|_| !is_index) {
                out += &text;
                rest = after;
            } else {
                let (verbatim, after) = rest.split_at(verbatim_length(rest));
                out += verbatim;
                rest = after;
            }
        }
        out + rest
    }

    /// The text of the intra-doc link that `rest` starts with, and what follows the link.
    fn link_at<'t>(&self, rest: &'t str) -> Option<(String, &'t str)> {
        let (text, after) = enclosed(rest, '[', ']')?;
        if let Some((target, after)) = enclosed(after, '(', ')') {
            return leads_to_item(text, target).then(|| (text.to_owned(), after));
        }
        let (label, after) = match enclosed(after, '[', ']') {
            Some(("", after)) => (text, after),
            other => other.unwrap_or((text, after)),
        };
        let names_item = self.0.get(label).copied().unwrap_or_else(|| is_item(label) && is_marked(label));
        let text = match after_kind(text).filter(|_| label == text) {
            Some(path) if text.starts_with('`') => format!("`{path}"),
            Some(path) => path.to_owned(),
            None => text.to_owned(),
        };
        names_item.then_some((text, after))
    }
}

/// The length of the code span, escape or lone bracket that `rest` starts with.
fn verbatim_length(rest: &str) -> usize {
    if let Some(escaped) = rest.strip_prefix('\\') {
        return 1 + escaped.chars().next().map_or(0, char::len_utf8);
    }
    let (ticks, code) = rest.split_at(rest.len() - rest.trim_start_matches('`').len());
    if ticks.is_empty() { 1 } else { ticks.len() + code.find(ticks).map_or(0, |end| end + ticks.len()) }
}

/// What is between the `open` that `text` starts with and its own `close`, and what follows.
pub(super) fn enclosed(text: &str, open: char, close: char) -> Option<(&str, &str)> {
    let inner = text.strip_prefix(open)?;
    let mut depth = 0_usize;
    for (at, c) in inner.char_indices().take(LONGEST_LINK) {
        if c == close && depth == 0 {
            return Some((&inner[..at], &inner[at + 1..]));
        }
        depth = depth + usize::from(c == open) - usize::from(c == close);
    }
    None
}

fn definition(text: &str) -> Option<(&str, &str)> {
    let (label, rest) = enclosed(text.trim(), '[', ']')?;
    let target = rest.strip_prefix(':')?.trim();
    (!target.is_empty() && !target.contains(' ')).then_some((label, target))
}

/// What follows rustdoc's `fn@` and the like. Any other `@` is part of an address.
fn after_kind(target: &str) -> Option<&str> {
    const KINDS: &str = "const constant derive enum field fn function macro method mod module prim primitive \
                         static struct trait tyalias type typealias union value variant";
    let (kind, path) = target.trim_start_matches('`').split_once('@')?;
    KINDS.split(' ').any(|known| known == kind).then_some(path)
}

/// Whether `target` is spelt like the path of a Rust item.
fn is_item(target: &str) -> bool {
    let path = after_kind(target).unwrap_or(target).trim_matches('`');
    let path = path.split(['<', '#']).next().unwrap_or(path).trim_end_matches("()").trim_end_matches('!');
    let is_name = |segment: &str| {
        segment.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && segment.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    path.split("::").all(is_name) && path.parse::<Ipv6Addr>().is_err()
}

/// Whether a path can only be Rust. A bare word may be a unit or a blank to fill in, as in `[Hz]`
/// and `[first_name]`, and only rustdoc knows if an item has that name.
fn is_marked(path: &str) -> bool {
    path.contains(['`', '@']) || path.contains("::") || path.ends_with("()")
}

/// Tells `[the port](Port)` from `[text](url)`.
fn leads_to_item(text: &str, target: &str) -> bool {
    let is_type = target.starts_with(char::is_uppercase) && target.contains(char::is_lowercase);
    is_item(target) && (is_marked(target) || is_type || target.ends_with('!') || text.starts_with('`'))
}

//! Reduces links to Rust items to their text. A model cannot follow them; it may follow a URL.

use std::collections::HashMap;

use super::lines::{Kind, Line};

/// Keeps the search for a closing bracket short, whatever the text.
const LONGEST_LINK: usize = 512;

/// The reference definitions of one comment: each label, and whether it names a Rust item.
pub(super) struct Links<'a>(HashMap<&'a str, bool>);

impl<'a> Links<'a> {
    pub(super) fn defined_in(lines: &[Line<'a>]) -> Self {
        let definitions =
            lines.iter().filter(|line| line.kind == Kind::Text).filter_map(|line| definition(line.text));
        Self(definitions.map(|(label, target)| (label, is_item(target))).collect())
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
            return is_item(target).then(|| (text.to_owned(), after));
        }
        let (label, after) = match enclosed(after, '[', ']') {
            Some(("", after)) => (text, after),
            other => other.unwrap_or((text, after)),
        };
        let names_item =
            self.0.get(label).copied().unwrap_or_else(|| is_item(label) && looks_like_rust(label));
        let text = match text.split_once('@').filter(|_| label == text) {
            Some((kind, path)) if kind.starts_with('`') => format!("`{path}"),
            Some((_, path)) => path.to_owned(),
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

fn enclosed(text: &str, open: char, close: char) -> Option<(&str, &str)> {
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

/// Whether `target` is spelt like the path of a Rust item.
fn is_item(target: &str) -> bool {
    let path = target.trim_matches('`');
    let path = path.split_once('@').map_or(path, |(_, path)| path);
    let path = path.split(['<', '#']).next().unwrap_or(path).trim_end_matches("()").trim_end_matches('!');
    path.split("::").all(|segment| {
        segment.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && segment.chars().all(|c| c.is_alphanumeric() || c == '_')
    })
}

/// Tells `[Incident]` from prose in brackets, such as `[optional]` or `[USD]`.
fn looks_like_rust(label: &str) -> bool {
    let camel_case = label.starts_with(char::is_uppercase) && label.contains(char::is_lowercase);
    camel_case || label.contains(['`', '@', '_']) || label.contains("::") || label.ends_with([')', '!'])
}

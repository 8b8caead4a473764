//! The regular expressions of `pattern` and `patternProperties`.

use fancy_regex::{Regex, RegexBuilder};

/// Only look-around and back-references backtrack. Text that needs more steps does not match.
const MOST_BACKTRACKING: usize = 100_000;

#[derive(Debug)]
pub(crate) struct Pattern {
    pub(crate) source: String,
    regex: Regex,
}

impl Pattern {
    pub(super) fn new(source: &str) -> Result<Self, String> {
        let regex = RegexBuilder::new(&with_ascii_classes(source)).backtrack_limit(MOST_BACKTRACKING).build();
        match regex {
            Ok(regex) => Ok(Self { source: source.to_owned(), regex }),
            Err(error) => Err(format!("the pattern {source:?} is not a valid regular expression ({error})")),
        }
    }

    pub(crate) fn is_match(&self, text: &str) -> bool {
        self.regex.is_match(text).unwrap_or(false)
    }
}

/// In JSON Schema `\d` and `\w` are ASCII; in Rust they take every script's digits and letters.
fn with_ascii_classes(source: &str) -> String {
    let mut out = String::with_capacity(source.len());
    let mut chars = source.chars();
    while let Some(c) = chars.next() {
        match (c == '\\').then(|| chars.next()).flatten() {
            Some('d') => out += "[0-9]",
            Some('D') => out += "[^0-9]",
            Some('w') => out += "[0-9A-Za-z_]",
            Some('W') => out += "[^0-9A-Za-z_]",
            escaped => out.extend([c].into_iter().chain(escaped)),
        }
    }
    out
}

//! The text rules that `agent-macros` applies at compile time and `agent-core` at run time.
//!
//! A macro cannot read `include_str!` or the docs of a parameter's type, and a macro crate cannot
//! export functions, so the rules live here. This crate is internal and makes no promises.

pub mod doc;
pub mod secrets;
pub mod terminal;

/// The longest tool name that every provider takes.
pub const MAX_NAME_LENGTH: usize = 64;

/// The fewest bytes that a result can be cut to, since the marker has to fit.
pub const SMALLEST_RESULT_LIMIT: usize = 64;

/// Makes an error's `Debug` its sentence, since that is what `main` and `unwrap` print.
#[macro_export]
macro_rules! debug_as_display {
    ($error:ty) => {
        impl ::std::fmt::Debug for $error {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                ::std::fmt::Display::fmt(self, f)
            }
        }
    };
}

/// The JSON pointer in a `$ref` such as `#/$defs/a%20b`, if it has one into its own document.
pub fn json_pointer(reference: &str) -> Option<std::borrow::Cow<'_, str>> {
    percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()
}

/// The lines of a JSON Lines file that are not blank, each after its number. Files that were joined can have a
/// byte order mark on any line.
pub fn json_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}'));
    (1..).zip(lines).filter(|(_, line)| !line.trim().is_empty())
}

/// Why some provider would refuse `name` for a tool, if one would.
pub fn name_fault(name: &str) -> Option<String> {
    if name.is_empty() {
        Some("it is empty".into())
    } else if let Some(bad) = name.chars().find(|c| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-')) {
        Some(format!("it has {bad:?}, and only ASCII letters, digits, `_` and `-` are allowed"))
    } else if name.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
        Some("it must start with a letter or `_`".into())
    } else if name.len() > MAX_NAME_LENGTH {
        Some(format!("it has {} characters, and the limit is {MAX_NAME_LENGTH}", name.len()))
    } else {
        None
    }
}

/// How many edits turn one text into the other.
pub fn distance(one: &str, other: &str) -> usize {
    strsim::osa_distance(one, other)
}

/// The candidate that `typed` was most likely meant to be, if any is close.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Edit distance is quadratic, and `typed` can come from a model.
    if typed.len() > 2 * MAX_NAME_LENGTH {
        return None;
    }
    let fold = |name: &str| name.to_lowercase().replace(['_', '-', ' '], "");
    let typed = fold(typed);
    candidates
        .into_iter()
        .filter_map(|candidate| {
            let folded = fold(candidate);
            let distance = distance(&typed, &folded);
            let shorter = typed.len().min(folded.len());
            let misspelt = distance <= (typed.len().max(folded.len()) / 3).max(1) && distance < shorter;
            let abridged = shorter >= 3 && (folded.contains(&typed) || typed.contains(&folded));
            (misspelt || abridged).then_some((distance, candidate))
        })
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_only_names_that_are_close() {
        let names = ["dry_run", "zone", "order_id", "a"];
        assert_eq!(nearest("dryrun", names), Some("dry_run"));
        assert_eq!(nearest("DryRun", names), Some("dry_run"));
        assert_eq!(nearest("zoen", names), Some("zone"));
        assert_eq!(nearest("order", names), Some("order_id"));
        assert_eq!(nearest("colour", names), None);
        assert_eq!(nearest("b", names), None);
    }

    #[test]
    fn names_follow_the_strictest_provider() {
        assert_eq!(name_fault("_get-rate2"), None);
        assert_eq!(name_fault(&"a".repeat(64)), None);
        for name in ["", "a.b", "a b", "größe", "2fa", "-a", &"a".repeat(65)] {
            assert!(name_fault(name).is_some(), "{name}");
        }
    }
}

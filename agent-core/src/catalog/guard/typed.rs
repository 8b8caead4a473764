//! Whether a value is in what the user typed, as whole words.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

/// What can be on one side of a word. Any other mark joins it to its neighbour, as in an address, a path or a number.
struct Side {
    /// These end a word.
    separators: &'static str,
    /// These are no part of it, if the word's end lies beyond them.
    marks: &'static str,
}

// A bracket that faces away is no separator, as in `${HOME}/etc` and `/srv/{a,b}`.
const BEFORE: Side =
    Side { separators: ",;|—([{<“„«，。、；：！？（「『", marks: "\"`'‘*#@$€£¿¡" };
const AFTER: Side =
    Side { separators: ",;|—)]}>”“»，。、；：！？）」』", marks: "\"`'’*.!?:…" };
/// No word has more marks at one end.
const MOST_MARKS: usize = 8;
/// How far a neighbour is read.
const LONGEST_NEIGHBOUR: usize = 64;

/// Each text, and the same with its letters in one case.
pub(super) struct Words<'a>(Vec<(&'a str, String)>);

impl<'a> Words<'a> {
    pub(super) fn of(texts: &'a [Arc<str>]) -> Self {
        Self(texts.iter().map(|text| (&**text, folded(text))).collect())
    }

    pub(super) fn have(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => {
                self.have_text(text) || same_site(text).is_some_and(|url| self.have_text(&url))
            }
            Value::Number(number) => self.have_text(&number.to_string()),
            _ => false,
        }
    }

    fn have_text(&self, value: &str) -> bool {
        if !value.contains(char::is_alphanumeric) {
            return false;
        }
        let sought = folded(value);
        let path = path_start(value);
        self.0.iter().any(|(text, folded)| {
            folded.match_indices(&sought).any(|(start, _)| {
                let end = start + value.len();
                text[start + path..end] == value[path..] && is_whole(text, start..end)
            })
        })
    }
}

/// The other spelling of a URL that has no path: with its final slash, or without.
fn same_site(value: &str) -> Option<String> {
    let (_, site) = value.split_once("://")?;
    let host = site.strip_suffix('/');
    let other = if host.is_some() { value[..value.len() - 1].to_owned() } else { format!("{value}/") };
    (!host.unwrap_or(site).contains(['/', '?', '#'])).then_some(other)
}

/// Every letter keeps its place. One that only looks like another's capital, as the sign for kelvin does, stays.
fn folded(text: &str) -> String {
    let fold = |letter: char| {
        let is_its_pair =
            |small: &char| small.len_utf8() == letter.len_utf8() && small.to_uppercase().eq([letter]);
        letter.to_lowercase().next().filter(is_its_pair).unwrap_or(letter)
    };
    text.chars().map(fold).collect()
}

/// Where letter case begins to count: in a URL after the host, in another value with a slash at once, else nowhere.
fn path_start(value: &str) -> usize {
    let Some(slash) = value.find(['/', '\\']) else { return value.len() };
    if value[..slash].ends_with(':') && value[slash..].starts_with("//") {
        let host = slash + 2;
        return value[host..].find(['/', '?', '#']).map_or(value.len(), |end| host + end);
    }
    if value[..slash].to_ascii_lowercase().starts_with("www.") { slash } else { 0 }
}

fn is_whole(text: &str, found: Range<usize>) -> bool {
    let value = &text[found.clone()];
    let before = &text[..found.start];
    let after = &text[found.end..];
    let after = ["'s", "’s"].into_iter().find_map(|owns| after.strip_prefix(owns)).unwrap_or(after);
    let first = value.chars().next();
    let begins = |before: &str| ends_word(first, before.chars().rev(), &BEFORE);
    let is_labelled = || first.is_some_and(char::is_alphabetic) && before_label(before).is_some_and(begins);
    (begins(before) || is_labelled()) && ends_word(value.chars().next_back(), after.chars(), &AFTER)
}

/// What comes before a label such as `To:` or `"url":"`, if `text` ends with one.
fn before_label(text: &str) -> Option<&str> {
    let label = text.strip_suffix('"').unwrap_or(text).strip_suffix(':')?;
    let label = label.strip_suffix('"').unwrap_or(label);
    let letters = label.bytes().rev().take(LONGEST_NEIGHBOUR).take_while(u8::is_ascii_alphabetic).count();
    (letters > 0).then(|| &label[..label.len() - letters])
}

/// Whether a word whose last character on one side is `edge` ends there, given what lies `beyond`.
fn ends_word(edge: Option<char>, beyond: impl Iterator<Item = char> + Clone, side: &Side) -> bool {
    let is_digit = |letter: Option<char>| letter.is_some_and(|letter| letter.is_ascii_digit());
    let mut next = beyond.clone();
    match next.next() {
        Some(',') if is_digit(edge) && is_digit(next.next()) => return false,
        // A change of script parts two words, unless the other goes on as a host or a path does.
        Some(letter) if is_written_without_spaces(letter) => {
            let mut rest =
                beyond.take(LONGEST_NEIGHBOUR).skip_while(|letter| is_written_without_spaces(*letter));
            let is_joined = rest.next().is_some_and(|mark| "./\\@-_".contains(mark))
                && rest.next().is_some_and(char::is_alphanumeric);
            return edge.is_some_and(|edge| edge.is_ascii_alphanumeric()) && !is_joined;
        }
        _ => {}
    }
    let end =
        beyond.enumerate().find(|(count, letter)| *count == MOST_MARKS || !side.marks.contains(*letter));
    end.is_none_or(|(_, letter)| letter.is_whitespace() || side.separators.contains(letter))
}

/// Thai, kana and Han, and Hangul, whose particles follow a word directly.
fn is_written_without_spaces(letter: char) -> bool {
    matches!(u32::from(letter), 0x0E00..=0x0E7F | 0x3040..=0x30FF | 0x3400..=0x9FFF | 0xAC00..=0xD7AF)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn has(text: &str, value: Value) -> bool {
        Words::of(&[text.into()]).have(&value)
    }

    #[test]
    fn a_value_is_found_as_whole_words() {
        for (text, value) in [
            ("Mail Bo@X.org.", "bo@x.org"),
            ("Mail <bo@x.org>, al@y.org!", "al@y.org"),
            ("al@y.org,bo@x.org", "bo@x.org"),
            ("Send it to 'bo@x.org'...", "bo@x.org"),
            ("Book the Hôtel Étoile?", "hôtel étoile"),
            ("Post in #general", "general"),
            ("It is Bo's", "bo"),
            ("给bo@x.org发邮件", "bo@x.org"),
            ("jumbo@x.org or bo@x.org", "bo@x.org"),
            ("See HTTPS://X.org/Plan.", "https://x.org/Plan"),
            ("See WWW.x.org/Plan", "www.x.org/Plan"),
            ("Open (src/Main.rs)", "src/Main.rs"),
            ("To:bo@x.org", "bo@x.org"),
            (r#"{"to":"bo@x.org"}"#, "bo@x.org"),
            ("[the plan](https://x.org/a)", "https://x.org/a"),
            ("Run `src/a.rs`.", "src/a.rs"),
            ("See https://x.org", "https://x.org/"),
            ("See https://x.org/", "https://x.org"),
            ("a\r\nbo@x.org\r\n", "bo@x.org"),
        ] {
            assert!(has(text, json!(value)), "{value} in {text}");
        }
        assert!(has("Cancel order 7.", json!(7)));
    }

    #[test]
    fn a_part_of_a_word_or_a_path_in_another_case_is_not() {
        for (text, value) in [
            ("jumbo@x.org", "bo@x.org"),
            ("jum.bo@x.org", "bo@x.org"),
            ("a+bo@x.org", "bo@x.org"),
            ("o'bo@x.org", "bo@x.org"),
            ("bo@x.org.uk", "bo@x.org"),
            ("bo@x.org-mail.com", "bo@x.org"),
            ("bo@x.org", "x.org"),
            ("bo@x.org", "bo"),
            ("https://x.org/plan?id=1", "https://x.org/plan"),
            ("https://x.org:8080", "https://x.org"),
            ("https://x.org/plan", "https://x.org/PLAN"),
            ("https://x.org?key=ab", "https://x.org?key=AB"),
            ("src/main.rs", "SRC/main.rs"),
            ("/etc/hosts", "etc/hosts"),
            ("${HOME}/etc/hosts", "/etc/hosts"),
            (r#""$HOME"/etc/hosts"#, "/etc/hosts"),
            ("app/[id]/page.tsx", "/page.tsx"),
            ("/srv/{a,b}/cache", "/srv/"),
            ("/home/文件/etc/x", "/etc/x"),
            ("bo@x.org.中国", "bo@x.org"),
            ("https://x.com公司.cn/a", "https://x.com"),
            ("https://user:bo@x.org", "bo@x.org"),
            ("https://x.org/a", "https://x.org/a/"),
            ("https://x.org/a", "https://x.org"),
            ("the .env file", "env"),
            ("bo@kite.org", "bo@\u{212A}ite.org"),
            ("a b", ""),
            ("a  b", " "),
            ("a / b", "/"),
            ("İstanbul", "i"),
        ] {
            assert!(!has(text, json!(value)), "{value} in {text}");
        }
        for text in ["17", "7.5", "-7", "7,000", "1,7", "A7", "2026-7"] {
            assert!(!has(text, json!(7)), "{text}");
        }
        assert!(!has("true", json!(true)) && !has("{}", json!({})));
    }
}

//! Takes apart the first line of an entry: "`name` (type) - text" and its variants.

use super::links::enclosed;

const QUOTES: [char; 2] = ['`', '*'];

pub(super) struct Head<'a> {
    /// At least one.
    pub(super) names: Vec<&'a str>,
    /// All but the names and their type, which the schema already gives.
    pub(super) text: String,
    pub(super) quoted: bool,
}

/// With `has_text_below`, a name needs nothing after it.
pub(super) fn split(content: &str, has_text_below: bool) -> Option<Head<'_>> {
    let quoted = content.starts_with(QUOTES);
    let (name, in_quotes, mut rest) = name_at(content)?;
    // A capital more likely starts a sentence or a label, so there only the plainest form counts.
    let is_like_a_name = quoted || !name.starts_with(char::is_uppercase);
    let has_text_below = has_text_below && is_like_a_name;
    let mut names = vec![name];
    while is_like_a_name && let Some((name, "", after)) = next_name(rest, quoted) {
        names.push(name);
        rest = after;
    }
    let is_spaced = rest.starts_with(' ');
    let rest = rest.trim_start();
    let bracketed = [('(', ')'), ('[', ']'), ('<', '>')].into_iter().find_map(|(open, close)| {
        let (_, after) = enclosed(rest, open, close)?;
        let text =
            after_separator(after.trim_start()).or((after.is_empty() && has_text_below).then_some(""))?;
        Some((&rest[..rest.len() - after.len()], text))
    });
    let (remark, text) = match (bracketed, after_separator(rest)) {
        (Some(parts), _) => parts,
        // numpy writes `name : type`, with the text below.
        (None, Some(text)) if is_spaced && has_text_below && rest.starts_with(':') => (text, ""),
        (None, Some(text)) => ("", text),
        (None, None) if quoted || (rest.is_empty() && has_text_below) => ("", rest),
        (None, None) => return None,
    };
    let in_quotes = in_quotes.trim().trim_start_matches(':');
    let remarks = [in_quotes, remark].into_iter().filter(|remark| !is_type(remark));
    let parts: Vec<&str> = remarks.chain([text]).map(str::trim).filter(|part| !part.is_empty()).collect();
    Some(Head { names, text: parts.join(" "), quoted })
}

/// The name that `text` starts with, whatever shares its quotes as in `limit: u32`, and the rest.
fn name_at(text: &str) -> Option<(&str, &str, &str)> {
    let unmarked = text.trim_start_matches(QUOTES);
    let quoted = unmarked.len() < text.len();
    let unmarked = unmarked.strip_prefix("r#").unwrap_or(unmarked);
    let in_name = |c: char| c.is_alphanumeric() || c == '_' || (quoted && matches!(c, '-' | '.'));
    let (name, rest) = unmarked.split_at(unmarked.find(|c| !in_name(c)).unwrap_or(unmarked.len()));
    let (in_quotes, rest) = rest.split_at(if quoted { rest.find(QUOTES)? } else { 0 });
    let rest = if quoted { rest.trim_start_matches(QUOTES) } else { rest };
    (!name.is_empty()).then_some((name, in_quotes, rest))
}

/// The next of several names that share an entry, as in "`from`, `to` - The ends".
fn next_name(text: &str, quoted: bool) -> Option<(&str, &str, &str)> {
    // Without quotes, "and" is more likely part of a sentence.
    let joints: &[&str] = if quoted { &[", and ", ", ", " and ", " / ", "/"] } else { &[", "] };
    let rest = joints.iter().find_map(|joint| text.strip_prefix(joint))?;
    name_at(rest).filter(|_| rest.starts_with(QUOTES) == quoted)
}

fn after_separator(text: &str) -> Option<&str> {
    if let Some(rest) = text.strip_prefix([':', '–', '—']) {
        return (!rest.starts_with("//") && !rest.starts_with(':')).then_some(rest);
    }
    let rest = text.strip_prefix('-')?.trim_start_matches('-');
    (rest.is_empty() || rest.starts_with(' ')).then_some(rest)
}

/// Tells `(Option<u8>)` and `(list of str, optional)` from `(in metres)`, `(Hz)` and `(default: 5)`.
fn is_type(remark: &str) -> bool {
    const TYPES: &str = "Any Arc Box Map Rc Set Url Vec array bool boolean bytes char dict f32 f64 float i128 i16 i32 \
                         i64 i8 int integer isize list number object str string text tuple u128 u16 u32 u64 u8 usize";
    const JOINERS: [&str; 6] = ["dyn", "mut", "of", "optional", "or", "required"];
    let names_type = |word: &str| {
        let is_camel_case = word.starts_with(char::is_uppercase) && word.contains(char::is_lowercase);
        TYPES.split(' ').any(|known| known == word)
            || (is_camel_case && word.len() > 3)
            || word.contains("::")
    };
    let is_length = |word: &str| remark.contains(';') && word.parse::<usize>().is_ok();
    let is_joiner = |word: &str| JOINERS.contains(&word) || word.starts_with('\'') && !word.ends_with('\'');
    let words = remark.split([' ', ',', ';', '(', ')', '[', ']', '<', '>', '&', '|', '`']);
    let mut words = words.filter(|word| !word.is_empty());
    let is_parameter = |word: &str| word.len() == 1 && remark.contains('<') && word != word.to_lowercase();
    words.clone().any(names_type)
        && words.all(|word| names_type(word) || is_joiner(word) || is_length(word) || is_parameter(word))
}

//! Reads the list under `# Arguments` or `Args:`.

use super::lines::{Kind, Line, after_bullet};
use super::links::Links;

/// What a doc comment says about one parameter.
#[derive(Debug, PartialEq, Eq)]
pub struct Entry {
    /// The name, without `r#`.
    pub name: String,
    /// The description.
    pub text: String,
    /// The entry's first line as written, so that an error can point at it.
    pub first_line: String,
}

/// How the first entry was written. Only a line written the same way starts another, which is
/// what keeps a wrapped line such as `unit: metres` inside its entry.
#[derive(Clone, Copy)]
struct Style {
    indent: usize,
    bulleted: bool,
    quoted: bool,
}

#[derive(Default)]
pub(super) struct Entries {
    style: Option<Style>,
    after_blank: bool,
}

impl Entries {
    pub(super) fn has_begun(&self) -> bool {
        self.style.is_some()
    }

    /// Adds `line` to the list, or returns false if it is not part of it.
    pub(super) fn take(&mut self, line: &Line<'_>, links: &Links<'_>, entries: &mut Vec<Entry>) -> bool {
        match line.kind {
            Kind::Blank => self.after_blank = true,
            Kind::Underline | Kind::Doctest => {}
            _ if links.is_intra_doc_definition(line.text) => {}
            _ => {
                let after_blank = std::mem::take(&mut self.after_blank);
                return self.start_entry(line, links, entries)
                    || self.continue_entry(line, after_blank, links, entries);
            }
        }
        true
    }

    fn start_entry(&mut self, line: &Line<'_>, links: &Links<'_>, entries: &mut Vec<Entry>) -> bool {
        let bullet = after_bullet(line.text);
        let content = bullet.unwrap_or(line.text).trim();
        let Some((name, text)) = split_entry(content).filter(|_| line.kind != Kind::Fenced) else {
            return false;
        };
        let own = Style {
            indent: line.indent(),
            bulleted: bullet.is_some(),
            quoted: content.starts_with(['`', '*']),
        };
        if !own.bulleted && !own.quoted && starts_section(name) {
            return false;
        }
        let first = *self.style.get_or_insert(own);
        let alike = own.bulleted == first.bulleted && (own.bulleted || own.quoted || !first.quoted);
        if !alike || own.indent.abs_diff(first.indent) > 1 {
            return false;
        }
        entries.push(Entry {
            name: name.to_owned(),
            text: links.reduce(text),
            first_line: content.to_owned(),
        });
        true
    }

    fn continue_entry(
        &self,
        line: &Line<'_>,
        after_blank: bool,
        links: &Links<'_>,
        entries: &mut [Entry],
    ) -> bool {
        let text = line.text.trim();
        let (Some(style), Some(entry)) = (self.style, entries.last_mut()) else {
            return after_bullet(text).unwrap_or(text).trim_end_matches('.').eq_ignore_ascii_case("none");
        };
        let is_label = split_entry(text).is_some_and(|(name, _)| starts_section(name));
        let outdented = line.indent() < style.indent && !style.bulleted;
        if line.indent() <= style.indent && (after_blank || is_label || outdented) {
            return false;
        }
        if !entry.text.is_empty() {
            let starts_block = line.kind == Kind::Fenced || after_bullet(text).is_some();
            entry.text += match (after_blank, starts_block) {
                (true, _) => "\n\n",
                (false, true) => "\n",
                (false, false) => " ",
            };
        }
        entry.text += &links.reduce(text);
        true
    }
}

/// Labels that follow `Args:` in docs written the Python way.
fn starts_section(word: &str) -> bool {
    ["Errors", "Example", "Examples", "Note", "Notes", "Raises", "Return", "Returns", "Yields"]
        .contains(&word)
}

/// Splits "`name` (type) - text" and its variants.
fn split_entry(content: &str) -> Option<(&str, &str)> {
    let unmarked = content.trim_start_matches(['`', '*']);
    let quoted = unmarked.len() < content.len();
    let unmarked = unmarked.strip_prefix("r#").unwrap_or(unmarked);
    let in_name = |c: char| c.is_alphanumeric() || c == '_' || (quoted && matches!(c, '-' | '.'));
    let (name, rest) = unmarked.split_at(unmarked.find(|c| !in_name(c)).unwrap_or(unmarked.len()));
    // A type may share the quotes, as in `limit: u32`.
    let rest = if quoted { &rest[rest.find(['`', '*'])?..] } else { rest };
    let rest = rest.trim_start_matches(['`', '*']).trim_start();
    let after_type =
        rest.strip_prefix('(').and_then(|rest| rest.split_once(')')).map(|(_, rest)| rest.trim_start());
    let text =
        after_type.and_then(after_separator).or_else(|| after_separator(rest)).or(quoted.then_some(rest))?;
    (!name.is_empty()).then_some((name, text.trim()))
}

fn after_separator(text: &str) -> Option<&str> {
    if let Some(rest) = text.strip_prefix([':', '–', '—']) {
        return (!rest.starts_with("//") && !rest.starts_with(':')).then_some(rest);
    }
    let rest = text.strip_prefix('-')?.trim_start_matches('-');
    (rest.is_empty() || rest.starts_with(' ')).then_some(rest)
}

//! Reads the list under `# Arguments` or `Args:`.

use super::head::{self, Head};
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

/// What the list made of a line.
pub(super) enum Taken {
    Yes,
    /// It is about no one parameter, so it belongs in the description. The list goes on.
    Aside,
    /// It comes after the list.
    Ended,
}

#[derive(Default)]
pub(super) struct Entries {
    style: Option<Style>,
    after_blank: bool,
    /// The indent of the fence that the last line was in, or closed.
    fence: Option<usize>,
    /// How many parameters share the entry that is being read. An aside has none.
    sharing: usize,
}

impl Entries {
    pub(super) fn take(
        &mut self,
        line: &Line<'_>,
        next: Option<&Line<'_>>,
        links: &Links<'_>,
        entries: &mut Vec<Entry>,
    ) -> Taken {
        match line.kind {
            Kind::Blank => {
                self.after_blank = true;
                if self.sharing == 0 { Taken::Aside } else { Taken::Yes }
            }
            Kind::Underline | Kind::Doctest => Taken::Yes,
            _ if links.is_intra_doc_definition(line.text) => Taken::Yes,
            _ => {
                let after_blank = std::mem::take(&mut self.after_blank);
                if self.start_entry(line, next, links, entries) {
                    return Taken::Yes;
                }
                self.continue_entry(line, after_blank, links, entries)
            }
        }
    }

    fn start_entry(
        &mut self,
        line: &Line<'_>,
        next: Option<&Line<'_>>,
        links: &Links<'_>,
        entries: &mut Vec<Entry>,
    ) -> bool {
        let bullet = after_bullet(line.text);
        let content = bullet.unwrap_or(line.text).trim();
        let has_text_below =
            next.is_some_and(|next| next.kind != Kind::Blank && next.indent() > line.indent());
        // A name may be written as a link.
        let unlinked = if content.starts_with('[') { links.reduce(content) } else { content.to_owned() };
        let head = head::split(&unlinked, has_text_below).filter(|_| line.kind != Kind::Fenced);
        let Some(Head { names, text, quoted }) = head else { return false };
        let own = Style { indent: line.indent(), bulleted: bullet.is_some(), quoted };
        if !own.bulleted && !own.quoted && starts_section(names[0]) {
            return false;
        }
        let first = *self.style.get_or_insert(own);
        let alike = own.bulleted == first.bulleted && (own.bulleted || own.quoted || !first.quoted);
        if !alike || own.indent.abs_diff(first.indent) > 1 {
            return false;
        }
        self.sharing = names.len();
        self.fence = None;
        let text = links.reduce(&text);
        let entry =
            |name: &str| Entry { name: name.to_owned(), text: text.clone(), first_line: content.to_owned() };
        entries.extend(names.into_iter().map(entry));
        true
    }

    fn continue_entry(
        &mut self,
        line: &Line<'_>,
        after_blank: bool,
        links: &Links<'_>,
        entries: &mut [Entry],
    ) -> Taken {
        let text = line.text.trim();
        let Some(style) = self.style else {
            let says_none =
                after_bullet(text).unwrap_or(text).trim_end_matches('.').eq_ignore_ascii_case("none");
            return if says_none { Taken::Yes } else { Taken::Aside };
        };
        let is_fenced = line.kind == Kind::Fenced;
        let is_bullet = after_bullet(text).is_some();
        if line.indent() <= style.indent && !(is_fenced && self.fence.is_some() && !after_blank) {
            let is_label = head::split(text, false).is_some_and(|head| starts_section(head.names[0]));
            let outdented = line.indent() < style.indent && !style.bulleted;
            if style.bulleted && is_bullet && !is_fenced {
                self.sharing = 0;
            } else if after_blank || is_label || outdented {
                return Taken::Ended;
            }
        }
        if self.sharing == 0 {
            return Taken::Aside;
        }
        let after_fence = self.fence.take();
        let joint = if after_blank {
            "\n\n"
        } else if is_fenced || is_bullet || after_fence.is_some() || text.starts_with('|') {
            "\n"
        } else {
            " "
        };
        let addition = if is_fenced {
            let margin = *self.fence.insert(after_fence.unwrap_or(line.indent()));
            " ".repeat(line.indent().saturating_sub(margin)) + text
        } else {
            links.reduce(text)
        };
        for entry in entries.iter_mut().rev().take(self.sharing) {
            if !entry.text.is_empty() {
                entry.text += joint;
            }
            entry.text += &addition;
        }
        Taken::Yes
    }
}

/// Labels that follow `Args:` in docs written the Python way.
fn starts_section(word: &str) -> bool {
    ["Errors", "Example", "Examples", "Note", "Notes", "Raises", "Return", "Returns", "Yields"]
        .contains(&word)
}

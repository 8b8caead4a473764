//! Whether a literal can match a pattern. A whole engine would add seconds to every cold build.

use std::collections::BTreeSet;

use regex_syntax::hir::{Class, Hir, HirKind, Look};

/// Beyond these, the check is left to the catalog.
const LONGEST_TEXT: usize = 200;
const MOST_STEPS: usize = 100_000;

type Positions = BTreeSet<usize>;

/// True only where it is sure. Outside ASCII, `\d` and `\w` mean more here than on a call.
pub(super) fn rules_out(pattern: &str, text: &str) -> bool {
    let Ok(pattern) = regex_syntax::parse(pattern) else { return false };
    let mut search = Search { text: text.as_bytes(), steps_left: MOST_STEPS };
    text.is_ascii()
        && text.len() <= LONGEST_TEXT
        && search.ends(&pattern, (0..=text.len()).collect()).is_some_and(|ends| ends.is_empty())
}

struct Search<'a> {
    text: &'a [u8],
    steps_left: usize,
}

impl Search<'_> {
    /// Where a match that begins at one of `starts` may end.
    fn ends(&mut self, pattern: &Hir, starts: Positions) -> Option<Positions> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        let text = self.text;
        let pass = |length: usize, fits: &dyn Fn(usize) -> bool| {
            Some(starts.iter().filter(|at| fits(**at)).map(|at| at + length).collect())
        };
        match pattern.kind() {
            HirKind::Literal(literal) => pass(literal.0.len(), &|at| text[at..].starts_with(&literal.0)),
            HirKind::Class(class) => pass(1, &|at| text.get(at).is_some_and(|byte| has(class, *byte))),
            HirKind::Look(Look::Start) => pass(0, &|at| at == 0),
            HirKind::Look(Look::End) => pass(0, &|at| at == text.len()),
            HirKind::Empty | HirKind::Look(_) => Some(starts),
            HirKind::Capture(group) => self.ends(&group.sub, starts),
            HirKind::Concat(parts) => parts.iter().try_fold(starts, |starts, part| self.ends(part, starts)),
            HirKind::Alternation(choices) => choices
                .iter()
                .try_fold(Positions::new(), |ends, choice| Some(&ends | &self.ends(choice, starts.clone())?)),
            HirKind::Repetition(repetition) => {
                let mut ends =
                    (0..repetition.min).try_fold(starts, |starts, _| self.ends(&repetition.sub, starts))?;
                for _ in (repetition.min..repetition.max.unwrap_or(u32::MAX)).take(text.len()) {
                    ends.extend(self.ends(&repetition.sub, ends.clone())?);
                }
                Some(ends)
            }
        }
    }
}

fn has(class: &Class, byte: u8) -> bool {
    match class {
        Class::Unicode(class) => {
            class.iter().any(|range| (range.start()..=range.end()).contains(&byte.into()))
        }
        Class::Bytes(class) => class.iter().any(|range| (range.start()..=range.end()).contains(&byte)),
    }
}

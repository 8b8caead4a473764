//! Matches by carrying the set of all positions that a match can have reached, so nothing is tried twice.
//!
//! A look-around is worked out once for the whole text, by a search in the opposite direction.

use std::collections::{HashMap, HashSet};

use regex_automata::util::look::{Look, LookMatcher};
use regex_syntax::hir::{Capture, Class, Hir, HirKind, Repetition};

use super::translate::LookAround;

const STEPS_PER_BYTE: usize = 256;
const SPARE_STEPS: usize = 50_000;

/// Byte offsets, in order and each once.
type Positions = Vec<usize>;

/// `None` if it takes more steps than the text's length allows.
pub(super) fn is_match(pattern: &Hir, text: &str) -> Option<bool> {
    let steps_left = SPARE_STEPS.saturating_add(text.len().saturating_mul(STEPS_PER_BYTE));
    let mut search = Search { text, steps_left, look_arounds: HashMap::new() };
    Some(!search.advance(pattern, search.everywhere(), Direction::Forward)?.is_empty())
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Forward,
    Backward,
}

struct Search<'a> {
    text: &'a str,
    steps_left: usize,
    /// For the index of a look-around's group, where its content matches.
    look_arounds: HashMap<u32, Positions>,
}

impl Search<'_> {
    fn everywhere(&self) -> Positions {
        self.text.char_indices().map(|(at, _)| at).chain([self.text.len()]).collect()
    }

    /// Where a match of `pattern` that begins at one of `positions` can end.
    fn advance(
        &mut self,
        pattern: &Hir,
        mut positions: Positions,
        direction: Direction,
    ) -> Option<Positions> {
        self.steps_left = self.steps_left.checked_sub(1 + positions.len())?;
        if positions.is_empty() {
            return Some(positions);
        }
        let text = self.text;
        match pattern.kind() {
            HirKind::Empty => {}
            HirKind::Literal(literal) => {
                self.steps_left = self.steps_left.checked_sub(positions.len() * (literal.0.len() / 64))?;
                positions.retain_mut(|at| pass_literal(text.as_bytes(), &literal.0, at, direction));
            }
            HirKind::Class(class) => positions.retain_mut(|at| pass_class(text, class, at, direction)),
            HirKind::Look(look) => {
                let look = Look::from_repr(look.as_repr())?;
                let matcher = LookMatcher::new();
                positions.retain(|at| matcher.matches(look, text.as_bytes(), *at));
            }
            HirKind::Capture(group) => return self.pass_group(group, positions, direction),
            HirKind::Repetition(repetition) => return self.repeat(repetition, positions, direction),
            HirKind::Concat(parts) => {
                for index in 0..parts.len() {
                    let index = if direction == Direction::Forward { index } else { parts.len() - 1 - index };
                    positions = self.advance(&parts[index], positions, direction)?;
                }
            }
            HirKind::Alternation(choices) => {
                let starts = std::mem::take(&mut positions);
                for choice in choices {
                    positions.extend(self.advance(choice, starts.clone(), direction)?);
                }
                positions.sort();
                positions.dedup();
            }
        }
        Some(positions)
    }

    fn pass_group(
        &mut self,
        group: &Capture,
        mut positions: Positions,
        direction: Direction,
    ) -> Option<Positions> {
        let Some(LookAround { is_ahead, is_negated }) = group.name.as_deref().and_then(LookAround::named)
        else {
            return self.advance(&group.sub, positions, direction);
        };
        if !self.look_arounds.contains_key(&group.index) {
            let opposite = if is_ahead { Direction::Backward } else { Direction::Forward };
            let found = self.advance(&group.sub, self.everywhere(), opposite)?;
            self.look_arounds.insert(group.index, found);
        }
        positions.retain(|at| self.look_arounds[&group.index].binary_search(at).is_ok() != is_negated);
        Some(positions)
    }

    fn repeat(
        &mut self,
        repetition: &Repetition,
        mut positions: Positions,
        direction: Direction,
    ) -> Option<Positions> {
        for _ in 0..repetition.min {
            let next = self.advance(&repetition.sub, positions.clone(), direction)?;
            if std::mem::replace(&mut positions, next) == positions {
                break;
            }
        }
        // A position that was reached in fewer rounds leads to all that it would in more.
        let mut reached: HashSet<usize, foldhash::fast::RandomState> = positions.iter().copied().collect();
        let mut rounds_left = repetition.max.map_or(u32::MAX, |max| max - repetition.min);
        while rounds_left > 0 && !positions.is_empty() {
            positions = self.advance(&repetition.sub, positions, direction)?;
            positions.retain(|at| reached.insert(*at));
            rounds_left -= 1;
        }
        positions.extend(reached);
        positions.sort_unstable();
        positions.dedup();
        Some(positions)
    }
}

/// Moves `at` past `literal`, if that comes next.
fn pass_literal(text: &[u8], literal: &[u8], at: &mut usize, direction: Direction) -> bool {
    match direction {
        Direction::Forward if text[*at..].starts_with(literal) => *at += literal.len(),
        Direction::Backward if text[..*at].ends_with(literal) => *at -= literal.len(),
        _ => return false,
    }
    true
}

fn pass_class(text: &str, class: &Class, at: &mut usize, direction: Direction) -> bool {
    let next = match direction {
        Direction::Forward => text[*at..].chars().next(),
        Direction::Backward => text[..*at].chars().next_back(),
    };
    let Some(next) = next else { return false };
    *at = if direction == Direction::Forward { *at + next.len_utf8() } else { *at - next.len_utf8() };
    match class {
        Class::Unicode(class) => {
            let ranges = class.ranges();
            ranges
                .get(ranges.partition_point(|range| range.end() < next))
                .is_some_and(|range| range.start() <= next)
        }
        Class::Bytes(class) => {
            class.iter().any(|range| (char::from(range.start())..=char::from(range.end())).contains(&next))
        }
    }
}

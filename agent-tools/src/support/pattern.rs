//! A model's regular expression, whose search can be stopped.
//!
//! One search costs up to the length of the line times that of the pattern, and cannot be interrupted. So
//! where that product is large, an automaton is stepped through the line by hand.

use agent_core::{ToolContext, ToolError};
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::{Input, meta};
use regex_syntax::hir::{Hir, HirKind};

use super::still_wanted;

const MAX_STEPS_AT_ONCE: usize = 2_000_000;
const MAX_COMPILED_BYTES: usize = 10 << 20;
const MAX_LINE_BYTES: usize = 240;

pub(crate) struct Pattern {
    parsed: Hir,
    regex: meta::Regex,
    /// How many of its parts can be under way at one place in a line.
    width: usize,
    stepper: Option<(DFA, Cache)>,
}

pub(crate) enum Verdict {
    /// The line, or the part of a long one around the match.
    Found(String),
    Absent,
    /// The automaton knows only ASCII's word boundaries.
    TooLong,
}

impl Verdict {
    pub(crate) const TOO_LONG: &str = r"it is too long for a pattern with \b. Write (?-u:\b) instead";
}

impl Pattern {
    pub(crate) fn new(pattern: &str) -> Result<Self, ToolError> {
        let parsed = regex_syntax::parse(pattern).map_err(refusal)?;
        let config = meta::Config::new().which_captures(WhichCaptures::Implicit);
        let config = config.nfa_size_limit(Some(MAX_COMPILED_BYTES));
        let regex = meta::Builder::new().configure(config).build_from_hir(&parsed);
        let regex = regex.map_err(|_| refusal("it is too large. Lower the counts of its repetitions"))?;
        Ok(Self { width: width(&parsed), parsed, regex, stepper: None })
    }

    pub(crate) fn judge(&mut self, line: &str, ctx: &ToolContext) -> Result<Verdict, ToolError> {
        still_wanted(ctx)?;
        if line.len().saturating_mul(self.width) > MAX_STEPS_AT_ONCE {
            return self.step_through(line, ctx);
        }
        Ok(self.regex.find(line).map_or(Verdict::Absent, |found| excerpt(line, found.start())))
    }

    fn step_through(&mut self, line: &str, ctx: &ToolContext) -> Result<Verdict, ToolError> {
        let (automaton, cache) = match &mut self.stepper {
            Some(stepper) => stepper,
            none => none.insert(stepper(&self.parsed)?),
        };
        // Only the end of a match is known here.
        let ending_at = |end: usize| excerpt(line, end.saturating_sub(MAX_LINE_BYTES / 2));
        let mut state =
            automaton.start_state_forward(cache, &Input::new(line)).map_err(ToolError::internal)?;
        for (at, byte) in line.bytes().enumerate() {
            if at % 256 == 0 {
                still_wanted(ctx)?;
            }
            state = automaton.next_state(cache, state, byte).map_err(ToolError::internal)?;
            if state.is_match() {
                return Ok(ending_at(at));
            } else if state.is_dead() {
                return Ok(Verdict::Absent);
            } else if state.is_quit() {
                return Ok(Verdict::TooLong);
            }
        }
        let state = automaton.next_eoi_state(cache, state).map_err(ToolError::internal)?;
        Ok(if state.is_match() { ending_at(line.len()) } else { Verdict::Absent })
    }
}

fn stepper(parsed: &Hir) -> Result<(DFA, Cache), ToolError> {
    let config = thompson::Config::new().which_captures(WhichCaptures::None);
    let states = thompson::Compiler::new().configure(config).build_from_hir(parsed).map_err(refusal)?;
    let config = DFA::config().unicode_word_boundary(true).skip_cache_capacity_check(true);
    let automaton = DFA::builder().configure(config).build_from_nfa(states).map_err(refusal)?;
    let cache = automaton.create_cache();
    Ok((automaton, cache))
}

/// The parser has bounded the nesting.
fn width(part: &Hir) -> usize {
    match part.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(repeated) => {
            let copies = repeated.max.unwrap_or(repeated.min).max(1);
            width(&repeated.sub).saturating_mul(copies as usize)
        }
        other => other.subs().iter().map(width).fold(1, usize::saturating_add),
    }
}

fn excerpt(line: &str, at: usize) -> Verdict {
    if line.len() <= MAX_LINE_BYTES {
        return Verdict::Found(line.to_owned());
    }
    let start = line.floor_char_boundary(at.saturating_sub(MAX_LINE_BYTES / 4));
    let end = line.floor_char_boundary(start + MAX_LINE_BYTES);
    let mark = |cut| if cut { "…" } else { "" };
    Verdict::Found(format!("{}{}{}", mark(start > 0), &line[start..end], mark(end < line.len())))
}

fn refusal(cause: impl std::fmt::Display) -> ToolError {
    ToolError::invalid_input(format!("pattern: {cause}"))
}

//! Judges whole arguments against a schema: finds every fault, and the lossless coercions.

mod containers;
mod logic;
mod unevaluated;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::expected::{expected, like};
use super::faults::{Path, Refusal, echo};
use super::rewrite::{Edits, rewritten};
use crate::schema::Schema;
use crate::schema::json::{Item, Kind, MAX_DEPTH, quoted};
use crate::schema::node::{Node, NodeId, Types};
use crate::schema::number::{Num, integer_text};

/// How often JSON may be wrapped in a string inside JSON that was itself wrapped in one.
const MOST_WRAPPINGS: usize = 3;
/// Stops a schema built to be slow, or to overflow the stack. Real ones take a few steps a value.
const STEPS_PER_BYTE: usize = 64;
const SPARE_STEPS: usize = 200_000;
const DEEPEST_RECURSION: usize = 5 * MAX_DEPTH;

/// The arguments after coercion, or every reason why they do not meet `schema`.
pub(super) fn arguments<'a>(schema: &Schema, text: &'a str) -> Result<Cow<'a, str>, Refusal> {
    let text = match text.trim_start_matches('\u{feff}').trim() {
        // How providers say that a call has no arguments.
        "" | "null" => "{}",
        text => text,
    };
    let Some(coerced) = judge(schema, Schema::ROOT, text, Mode::COERCING)? else {
        return Ok(Cow::Borrowed(text));
    };
    // Each coercion suited one part of the schema. `uniqueItems` or `allOf` may object to the result.
    exactly(schema, Schema::ROOT, &coerced)?;
    Ok(Cow::Owned(coerced))
}

pub(super) fn exactly(schema: &Schema, node: NodeId, text: &str) -> Result<(), Refusal> {
    judge(schema, node, text, Mode { coerces: false, ..Mode::COERCING }).map(drop)
}

/// The strings in text that meets `schema` which lack the format that their Rust types hint at.
pub(super) fn formats(schema: &Schema, text: &str) -> Result<(), Refusal> {
    judge(schema, Schema::ROOT, text, Mode { coerces: false, explains_formats: true, ..Mode::COERCING })
        .map(drop)
}

/// Returns the new text, if anything was coerced.
fn judge(schema: &Schema, node: NodeId, text: &str, mode: Mode) -> Result<Option<String>, Refusal> {
    let item = Item::parse(text, MAX_DEPTH).map_err(|why| Refusal::unreadable(&why))?;
    let mut checker = Checker::new(schema, text.len());
    checker.refuse_ambiguity(&item, &Path::Root, mode);
    let valid = checker.walk(node, &item, &Path::Root, mode);
    checker.within_budget()?;
    if valid && checker.refusal.is_empty() {
        Ok((!checker.edits.is_empty()).then(|| rewritten(&item, &checker.edits)))
    } else {
        Err(checker.refusal)
    }
}

#[derive(Clone, Copy)]
struct Mode {
    coerces: bool,
    /// When false this is a trial of one branch: it records nothing, and stops at the first fault.
    records: bool,
    /// The value belongs to a key that may be left out.
    optional: bool,
    explains_formats: bool,
}

impl Mode {
    const COERCING: Self = Self { coerces: true, records: true, optional: false, explains_formats: false };
}

pub(super) struct Checker<'s> {
    schema: &'s Schema,
    refusal: Refusal,
    edits: Edits,
    /// The outcomes of trials, without which nested unions would take exponential time.
    verdicts: HashMap<(NodeId, usize, bool), bool>,
    steps_left: usize,
    recursion: usize,
    wrappings: usize,
}

impl<'s> Checker<'s> {
    /// For text of so many bytes.
    pub(super) fn new(schema: &'s Schema, bytes: usize) -> Self {
        Self {
            schema,
            refusal: Refusal::default(),
            edits: Edits::new(),
            verdicts: HashMap::new(),
            steps_left: SPARE_STEPS.saturating_add(bytes.saturating_mul(STEPS_PER_BYTE)),
            recursion: 0,
            wrappings: 0,
        }
    }

    /// No verdict counts once the steps have run out.
    pub(super) fn within_budget(&self) -> Result<(), Refusal> {
        match self.steps_left {
            0 => Err(Refusal::only("too intricate to check against this tool's schema. Send less".into())),
            _ => Ok(()),
        }
    }

    /// Counts work that is no step of its own.
    fn spend(&mut self, steps: usize) {
        self.steps_left = self.steps_left.saturating_sub(steps);
    }

    /// Records a fault, and returns false for the caller to pass on.
    fn fault(&mut self, path: &Path<'_>, mode: Mode, problem: impl FnOnce() -> String) -> bool {
        if mode.records {
            self.refusal.add(path, problem);
        }
        false
    }

    fn mismatch(&mut self, id: NodeId, item: &Item<'_>, path: &Path<'_>, mode: Mode) -> bool {
        let schema = self.schema;
        self.fault(path, mode, || {
            let is_blank = matches!(&item.kind, Kind::String(text) if text.trim().is_empty());
            let rounded = Num::parse(item.text)
                .and_then(|n| schema[id].numbers.bound_rounded_to(n).filter(|bound| *bound != n));
            let hint = match rounded {
                Some(bound) => format!(", which the tool would round to {bound}"),
                None if is_blank && mode.optional => ". If you have no value for it, leave it out".into(),
                None => String::new(),
            };
            format!("expected {}, got {}{hint}", expected(schema, id), echo(item))
        })
    }

    fn edit(&mut self, item: &Item<'_>, replacement: Option<String>, mode: Mode) {
        if mode.records {
            self.edits.insert(item.id(), replacement);
        }
    }

    pub(super) fn fits(&mut self, id: NodeId, item: &Item<'_>, coerces: bool) -> bool {
        let key = (id, item.id(), coerces);
        let is_container = matches!(item.kind, Kind::Array(_) | Kind::Object(_));
        if is_container && let Some(verdict) = self.verdicts.get(&key) {
            return *verdict;
        }
        let verdict = self.walk(id, item, &Path::Root, Mode { coerces, records: false, ..Mode::COERCING });
        if is_container {
            self.verdicts.insert(key, verdict);
        }
        verdict
    }

    fn walk(&mut self, id: NodeId, item: &Item<'_>, path: &Path<'_>, mode: Mode) -> bool {
        if self.steps_left == 0 || self.recursion == DEEPEST_RECURSION {
            self.steps_left = 0;
            return false;
        }
        self.steps_left -= 1;
        self.recursion += 1;
        let node = &self.schema[id];
        let valid = match &item.kind {
            Kind::String(text) if mode.coerces && !node.types.has(Types::STRING) => {
                self.unwrap_string(id, item, text, path, mode)
            }
            _ if !self.admits_outwardly(node, item, mode) => self.mismatch(id, item, path, mode),
            Kind::Array(items) => self.array(id, item, items, path, mode) & self.logic(id, item, path, mode),
            Kind::Object(members) => {
                self.object(id, item, members, path, mode) & self.logic(id, item, path, mode)
            }
            Kind::String(text)
                if mode.explains_formats && node.hinted_format.is_some_and(|it| !it.admits(text)) =>
            {
                let wanted = node.hinted_format.map(like).unwrap_or_default();
                self.fault(path, mode, || format!("expected {wanted}, got {}", echo(item)))
            }
            _ => self.logic(id, item, path, mode),
        };
        self.recursion -= 1;
        valid
    }

    /// Checks all of a scalar, and the type of a container.
    fn admits_outwardly(&mut self, node: &Node, item: &Item<'_>, mode: Mode) -> bool {
        let is_scalar = !matches!(item.kind, Kind::Array(_) | Kind::Object(_));
        if is_scalar || node.choices.is_some() {
            self.spend(item.text.len() / if node.pattern.is_some() { 2 } else { 16 });
        }
        match &item.kind {
            Kind::Null => node.admits_word(item.text, Types::NULL),
            Kind::Bool => node.admits_word(item.text, Types::BOOLEAN),
            Kind::String(text) => self.decided(node.judge_string(text)),
            Kind::Array(_) => node.types.has(Types::ARRAY) && node.lists(|| item.canonical()),
            Kind::Object(_) => node.types.has(Types::OBJECT) && node.lists(|| item.canonical()),
            Kind::Number => {
                let digits = integer_text(item.text);
                let kind = if digits.is_some() { Types::NUMBER } else { Types::FRACTION };
                // serde reads no integer from `5.0`, which JSON Schema calls one.
                if digits.as_ref().is_some_and(|digits| digits != item.text)
                    && !node.types.has(Types::FRACTION)
                {
                    self.edit(item, digits, mode);
                }
                Num::parse(item.text).is_some_and(|n| node.admits_number(n, kind))
            }
        }
    }

    fn decided(&mut self, verdict: Option<bool>) -> bool {
        self.spend(if verdict.is_none() { usize::MAX } else { 0 });
        verdict == Some(true)
    }

    /// Reads a string as the JSON that it spells, where the schema takes no string.
    fn unwrap_string(
        &mut self,
        id: NodeId,
        item: &Item<'_>,
        text: &str,
        path: &Path<'_>,
        mode: Mode,
    ) -> bool {
        let types = self.schema[id].types;
        let inner = Item::parse(text, MAX_DEPTH).ok().filter(|inner| match inner.kind {
            Kind::Number => types.has(Types::NUMBER) && inner.text == text,
            Kind::Bool => types.has(Types::BOOLEAN) && inner.text == text,
            Kind::Array(_) => types.has(Types::ARRAY),
            Kind::Object(_) => types.has(Types::OBJECT),
            Kind::Null | Kind::String(_) => false,
        });
        let Some(inner) = inner.filter(|_| self.wrappings < MOST_WRAPPINGS) else {
            return self.mismatch(id, item, path, mode);
        };
        // The inner values are about to be freed, so nothing may stay keyed by their addresses.
        let outer = (std::mem::take(&mut self.edits), std::mem::take(&mut self.verdicts));
        self.wrappings += 1;
        self.spend(text.len() / 8);
        self.refuse_ambiguity(&inner, path, mode);
        let valid = self.walk(id, &inner, path, mode);
        self.wrappings -= 1;
        let replacement = (valid && mode.records).then(|| rewritten(&inner, &self.edits));
        (self.edits, self.verdicts) = outer;
        if valid {
            self.edit(item, replacement, mode);
        }
        valid
    }

    /// Refuses repeated keys and numbers beyond `f64`, even where the schema takes anything.
    fn refuse_ambiguity(&mut self, item: &Item<'_>, path: &Path<'_>, mode: Mode) {
        match &item.kind {
            Kind::Number if !item.text.parse().is_ok_and(f64::is_finite) => {
                self.fault(path, mode, || format!("the number {} is too large", echo(item)));
            }
            Kind::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.refuse_ambiguity(item, &Path::Index(path, index), mode);
                }
            }
            Kind::Object(members) => {
                let mut seen = HashSet::new();
                for (key, value) in members {
                    let path = Path::Key(path, key);
                    if !seen.insert(key) {
                        self.fault(&path, mode, || "this key is repeated. Give it once".into());
                    }
                    self.refuse_ambiguity(value, &path, mode);
                }
            }
            _ => {}
        }
    }

    /// Whether `key` meets the schema of `propertyNames`.
    fn name_fits(&mut self, id: NodeId, key: &str) -> bool {
        self.fits(id, &Item { text: &quoted(key), kind: Kind::String(Cow::Borrowed(key)) }, false)
    }
}

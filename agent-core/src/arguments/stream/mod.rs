//! Checks values while serde decodes them, by carrying a schema's guide through its visitors.
//!
//! What is generic here is compiled for every parameter type, so only the comparisons that settle
//! most values are inline, and all else is a call.

mod access;
mod deserializer;
mod keys;
mod variants;
mod visitor;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashSet;

use super::watched::Watched;
use crate::schema::Schema;
use crate::schema::guide::{Guide, Tagged};
use crate::schema::json::{Item, Kind, MAX_DEPTH};
use crate::schema::node::{Node, NodeId, Types};
use crate::schema::number::{Num, integer_text};

/// One reading of the text. A checking pass fails without saying why. A trusting pass checks
/// nothing, and keeps the path to a value that its own type refused.
pub(super) struct Pass<'s> {
    /// Both are empty in a trusting pass.
    nodes: &'s [Node],
    guides: &'s [Guide],
    depth: Cell<usize>,
    tag: Cell<Tag<'s>>,
    /// Remembered here because a hand-written `Deserialize` can swallow an error.
    failed: Cell<bool>,
    /// The value that is being read was asked for as a float.
    wants_float: Cell<bool>,
    /// The value that is being read is thrown away. Only a trusting pass notes that.
    is_ignoring: Cell<bool>,
    /// Innermost first.
    failed_steps: RefCell<Vec<String>>,
    /// The text of a trusting pass.
    text: &'s str,
    /// The bits of each float that an integer in that text would be rounded to. Found when first needed.
    #[expect(clippy::box_collection, reason = "every call moves this struct, and few need the set")]
    rounded: OnceCell<Box<HashSet<u64>>>,
}

/// From here on, serde_json gives a type that asks for any value a float in place of an integer.
const WIDE: f64 = i64::MAX as f64;

/// How the first member of a union's object tells the others which branch they belong to.
#[derive(Clone, Copy, Default)]
enum Tag<'s> {
    #[default]
    None,
    Awaited(&'s Tagged),
    Chose(NodeId),
}

impl<'s> Pass<'s> {
    #[inline]
    pub(super) fn checking(schema: &'s Schema) -> Self {
        Self { nodes: &schema.nodes, guides: &schema.guides, ..Self::trusting("") }
    }

    #[inline]
    pub(super) fn trusting(text: &'s str) -> Self {
        let (depth, tag, failed, wants_float, is_ignoring, failed_steps, rounded) = Default::default();
        Self {
            nodes: &[],
            guides: &[],
            depth,
            tag,
            failed,
            wants_float,
            is_ignoring,
            failed_steps,
            text,
            rounded,
        }
    }

    #[inline]
    pub(super) fn wrap<D>(&self, inner: D) -> Checked<'_, 's, D> {
        self.place(Schema::ROOT).carry(inner)
    }

    pub(super) fn verdict(&self) -> Result<(), Watched> {
        self.demand(!self.failed.get() || self.is_trusting())
    }

    pub(super) fn failed_path(&self) -> String {
        self.failed_steps.take().into_iter().rev().collect()
    }

    #[inline]
    fn is_trusting(&self) -> bool {
        self.guides.is_empty()
    }

    #[inline]
    fn place(&self, id: NodeId) -> Place<'_, 's> {
        Place { pass: self, guide: self.guides.get(id).unwrap_or(&Guide::TRUSTING) }
    }

    #[inline]
    fn demand(&self, holds: bool) -> Result<(), Watched> {
        if holds { Ok(()) } else { Err(self.give_up()) }
    }

    #[inline]
    fn watch<T, E>(&self, result: &Result<T, E>) {
        if result.is_err() {
            self.failed.set(true);
        }
    }

    #[cold]
    fn give_up(&self) -> Watched {
        self.failed.set(true);
        Watched::relayed("")
    }

    /// For an error that comes up from serde_json.
    #[cold]
    fn relay(&self, error: &dyn std::fmt::Display) -> Watched {
        self.failed.set(true);
        Watched::relayed(error)
    }

    /// Refuses a float that stands for an integer of other digits.
    #[cold]
    fn demand_unrounded(&self, n: f64) -> Result<(), Watched> {
        self.demand(self.is_trusting())?;
        let rounded = self.rounded.get_or_init(|| {
            let mut rounded = HashSet::new();
            Item::parse(self.text, MAX_DEPTH + 3).iter().for_each(|item| find_rounded(item, &mut rounded));
            Box::new(rounded)
        });
        if rounded.contains(&n.to_bits()) {
            return Err(Watched::relayed(format!(
                "this integer has more than 64 bits, and would be rounded to {n:e}. Send that, or a string if the tool takes one"
            )));
        }
        Ok(())
    }

    #[cold]
    fn failed_at(&self, step: &dyn Fn() -> String) {
        self.failed.set(true);
        if self.is_trusting() {
            self.failed_steps.borrow_mut().push(step());
        }
    }
}

fn find_rounded(item: &Item<'_>, rounded: &mut HashSet<u64>) {
    match &item.kind {
        Kind::Number if !item.text.contains(['.', 'e', 'E']) => {
            let held = item.text.parse::<f64>().ok().filter(|held| held.abs() >= WIDE);
            let is_integer = item.text.parse::<i64>().is_ok() || item.text.parse::<u64>().is_ok();
            let differs =
                |held: &f64| !is_integer && integer_text(&format!("{held:e}")).as_deref() != Some(item.text);
            rounded.extend(held.filter(differs).map(f64::to_bits));
        }
        Kind::Array(items) => items.iter().for_each(|item| find_rounded(item, rounded)),
        Kind::Object(members) => members.iter().for_each(|(_, value)| find_rounded(value, rounded)),
        _ => {}
    }
}

/// Where in the schema the value being decoded belongs. It fits in two registers.
#[derive(Clone, Copy)]
struct Place<'p, 's> {
    pass: &'p Pass<'s>,
    guide: &'s Guide,
}

impl<'p, 's> Place<'p, 's> {
    #[inline]
    fn carry<T>(self, inner: T) -> Checked<'p, 's, T> {
        Checked { place: self, inner }
    }

    /// `None` in a trusting pass.
    #[inline]
    fn node(self) -> Option<&'s Node> {
        self.pass.nodes.get(self.guide.node)
    }

    #[inline]
    fn admits_as_scalar(self, admits: impl FnOnce(&Node) -> bool) -> bool {
        self.node().is_none_or(|node| node.tagged.is_none() && admits(node))
    }

    fn admits_integer(self, n: Option<i128>) -> bool {
        self.admits_as_scalar(|node| n.is_some_and(|n| node.admits_number(Num::Int(n), Types::NUMBER)))
    }

    fn admits_fraction(self, n: f64) -> bool {
        self.admits_as_scalar(|node| node.admits_number(Num::Float(n), Types::FRACTION))
    }

    fn admits_bool(self, value: bool) -> bool {
        self.admits_as_scalar(|node| node.admits_word(if value { "true" } else { "false" }, Types::BOOLEAN))
    }

    fn admits_string(self, text: &str) -> bool {
        match self.pass.tag.take() {
            Tag::Awaited(tagged) => {
                tagged.branch(text).map(|branch| self.pass.tag.set(Tag::Chose(branch))).is_some()
            }
            _ => self.admits_as_scalar(|node| node.admits_string(text)),
        }
    }

    /// Goes into an array or an object, if one may stand here.
    #[inline]
    fn enter(self, kind: Types) -> bool {
        let depth = self.pass.depth.replace(self.pass.depth.get() + 1);
        self.node().is_none_or(|node| {
            node.types.has(kind) && depth < MAX_DEPTH && (kind == Types::OBJECT || node.tagged.is_none())
        })
    }

    /// A fault here waits for the verdict, so that the value can go up without being moved.
    #[inline]
    fn leave(self, is_complete: bool) {
        self.pass.depth.update(|depth| depth - 1);
        if !is_complete {
            self.pass.failed.set(true);
        }
    }
}

/// A deserializer, seed or visitor, with the place of its value.
pub(super) struct Checked<'p, 's, T> {
    place: Place<'p, 's>,
    inner: T,
}

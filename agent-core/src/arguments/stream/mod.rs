//! Checks values while serde decodes them, by carrying a schema node through its visitors.

mod access;
mod deserializer;
mod visitor;

use std::cell::{Cell, RefCell};

use serde::de;

use crate::schema::Schema;
use crate::schema::json::MAX_DEPTH;
use crate::schema::node::{Node, NodeId, Streaming};

/// One reading of the text. A checking pass fails without saying why. A trusting pass checks
/// nothing, and keeps the path to a value that its own type refused.
pub(super) struct Pass<'s> {
    schema: Option<&'s Schema>,
    /// Remembered here because a hand-written `Deserialize` can swallow an error.
    failed: Cell<bool>,
    /// Innermost first.
    failed_steps: RefCell<Vec<String>>,
}

impl<'s> Pass<'s> {
    pub(super) fn checking(schema: &'s Schema) -> Self {
        Self { schema: Some(schema), ..Self::trusting() }
    }

    pub(super) fn trusting() -> Self {
        Self { schema: None, failed: Cell::new(false), failed_steps: RefCell::new(Vec::new()) }
    }

    pub(super) fn wrap<D>(&'s self, inner: D) -> Checked<'s, D> {
        Place { pass: self, node: None, or_null: false, depth: 0 }.inside(Schema::ROOT, 0).carry(inner)
    }

    pub(super) fn verdict<E: de::Error>(&self) -> Result<(), E> {
        if self.failed.get() && self.schema.is_some() { Err(self.give_up()) } else { Ok(()) }
    }

    pub(super) fn failed_path(&self) -> String {
        self.failed_steps.take().into_iter().rev().collect()
    }

    #[cold]
    fn give_up<E: de::Error>(&self) -> E {
        self.failed.set(true);
        E::custom("")
    }

    #[cold]
    fn failed_at(&self, step: &dyn Fn() -> String) {
        self.failed.set(true);
        if self.schema.is_none() {
            self.failed_steps.borrow_mut().push(step());
        }
    }
}

/// Where in the schema the value being decoded belongs.
#[derive(Clone, Copy)]
struct Place<'s> {
    pass: &'s Pass<'s>,
    /// `None` in a trusting pass.
    node: Option<&'s Node>,
    or_null: bool,
    depth: u8,
}

impl<'s> Place<'s> {
    #[inline]
    fn inside(self, mut id: NodeId, levels: u8) -> Self {
        let Some(schema) = self.pass.schema else { return self };
        let mut or_null = false;
        while let Streaming::Through { target, or_null: nullable } = schema[id].streaming {
            (id, or_null) = (target, or_null || nullable);
        }
        // No value meets this node, so the pass gives up when one comes.
        let id = if schema[id].streaming == Streaming::No { Schema::NOTHING } else { id };
        Self { node: Some(&schema[id]), or_null, depth: self.depth + levels, ..self }
    }

    #[inline]
    fn carry<T>(self, inner: T) -> Checked<'s, T> {
        Checked { place: self, inner }
    }

    #[inline]
    fn demand<E: de::Error>(self, holds: impl FnOnce(&Node) -> bool) -> Result<(), E> {
        if self.node.is_none_or(holds) { Ok(()) } else { Err(self.pass.give_up()) }
    }

    #[inline]
    fn can_descend(self) -> bool {
        usize::from(self.depth) < MAX_DEPTH
    }

    #[inline]
    fn watch<T, E>(self, result: Result<T, E>) -> Result<T, E> {
        result.inspect_err(|_| self.pass.failed.set(true))
    }
}

/// A deserializer, seed or visitor, with the place of its value.
pub(super) struct Checked<'s, T> {
    place: Place<'s>,
    inner: T,
}

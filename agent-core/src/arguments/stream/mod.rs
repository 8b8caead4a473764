//! Reads JSON text for serde, and checks each value against the schema on the way.
//!
//! A reader that knows the schema has less to do than one that does not: it compares a key with the one that it
//! expects and never searches for its end. What is generic here is compiled for every parameter type, so only the
//! comparisons that settle most values are inline, and all else is a call.

mod access;
mod cursor;
mod deserializer;
mod keys;
mod numbers;
mod scalars;
mod strings;
#[cfg(test)]
mod tests;
mod unions;

use std::cell::RefCell;
use std::fmt::Display;

use serde::de::DeserializeSeed;

pub(super) use self::access::Members;
use self::cursor::Cursor;
use self::deserializer::{Place, closed};
use super::watched::Watched;
use crate::schema::Schema;
use crate::schema::guide::Guide;
use crate::schema::json::MAX_DEPTH;
use crate::schema::node::{Node, NodeId};

/// A trusting pass also reads samples, and arguments that an audit has changed.
const MAX_TRUSTED_DEPTH: usize = 2 * MAX_DEPTH;

/// How text is to be read. A checking pass fails without saying why. A trusting pass checks nothing, and keeps the
/// path to a value that its own type refused.
pub(super) struct Pass<'s> {
    /// Both are empty in a trusting pass.
    nodes: &'s [Node],
    guides: &'s [Guide],
    /// Innermost first.
    failed_steps: RefCell<Vec<String>>,
}

/// One reading of the text.
struct Reader<'s, 'de> {
    cursor: Cursor<'de>,
    pass: &'s Pass<'s>,
    depth_left: usize,
    /// Remembered here because a hand-written `Deserialize` can swallow an error.
    has_failed: bool,
    /// The value that is being read is thrown away.
    is_ignoring: bool,
}

impl<'s> Pass<'s> {
    #[inline]
    pub(super) fn checking(schema: &'s Schema) -> Self {
        Self { nodes: &schema.nodes, guides: &schema.guides, failed_steps: RefCell::default() }
    }

    #[inline]
    pub(super) fn trusting() -> Self {
        Self { nodes: &[], guides: &[], failed_steps: RefCell::default() }
    }

    #[inline]
    pub(super) fn decode<'de, S: DeserializeSeed<'de>>(
        &self,
        text: &'de str,
        seed: S,
    ) -> Result<S::Value, Watched> {
        let mut reader = self.reader(text);
        let value = seed.deserialize(reader.place(Schema::ROOT))?;
        reader.finish().map(|()| value)
    }

    /// Has `read` take all the members of the object that `text` is.
    #[inline]
    pub(super) fn members<'de>(
        &self,
        text: &'de str,
        read: impl FnOnce(&mut Members<'_, '_, 'de>) -> Result<(), Watched>,
    ) -> Result<(), Watched> {
        let mut reader = self.reader(text);
        if reader.cursor.peek() != b'{' {
            return Err(reader.place(Schema::ROOT).mismatch(&"an object"));
        }
        let mut members = Members::open(reader.place(Schema::ROOT))?;
        closed(read(&mut members), members.close())?;
        drop(members);
        reader.finish()
    }

    #[inline]
    fn reader<'de>(&self, text: &'de str) -> Reader<'_, 'de> {
        let depth_left = if self.is_trusting() { MAX_TRUSTED_DEPTH } else { MAX_DEPTH };
        Reader { cursor: Cursor::new(text), pass: self, depth_left, has_failed: false, is_ignoring: false }
    }

    pub(super) fn failed_path(&self) -> String {
        self.failed_steps.take().into_iter().rev().collect()
    }

    #[inline]
    fn is_trusting(&self) -> bool {
        self.guides.is_empty()
    }

    #[cold]
    fn failed_at(&self, step: &dyn Fn() -> String) {
        if self.is_trusting() {
            self.failed_steps.borrow_mut().push(step());
        }
    }
}

impl<'s, 'de> Reader<'s, 'de> {
    #[inline]
    fn place(&mut self, id: NodeId) -> Place<'_, 's, 'de> {
        Place { guide: self.pass.guides.get(id).unwrap_or(Guide::TRUSTING), reader: self }
    }

    /// `None` in a trusting pass.
    #[inline]
    fn node(&self, guide: &Guide) -> Option<&'s Node> {
        self.pass.nodes.get(guide.node)
    }

    #[inline]
    fn finish(&mut self) -> Result<(), Watched> {
        if !self.cursor.is_at_end() {
            return Err(self.lost());
        }
        self.demand(!self.has_failed || self.pass.is_trusting())
    }

    #[inline]
    fn demand(&mut self, holds: bool) -> Result<(), Watched> {
        if holds { Ok(()) } else { Err(self.give_up()) }
    }

    /// For what the cursor has found, or has not.
    #[inline]
    fn expect<T>(&mut self, found: Option<T>) -> Result<T, Watched> {
        found.ok_or_else(|| self.lost())
    }

    #[cold]
    fn give_up(&mut self) -> Watched {
        self.fail(&"")
    }

    /// Either the text is no JSON, which a checking pass leaves for the full check to explain, or the type has
    /// stopped in the middle of a value.
    #[cold]
    fn lost(&mut self) -> Watched {
        self.fail(&"the tool's type cannot read all of this value")
    }

    #[cold]
    fn fail(&mut self, message: &dyn Display) -> Watched {
        self.has_failed = true;
        Watched::relayed(message)
    }
}

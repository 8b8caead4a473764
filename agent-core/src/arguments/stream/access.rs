//! Gives each item of an array, and each member of an object, its own place in the schema.

use std::any::type_name;
use std::borrow::Cow;
use std::marker::PhantomData;

use serde::de::{DeserializeSeed, MapAccess, SeqAccess};

use super::cursor::Cursor;
use super::keys::Keys;
use super::{Place, Reader};
use crate::arguments::faults::key_step;
use crate::arguments::key::{Key, KeyDeserializer};
use crate::arguments::watched::{self, Watched};
use crate::schema::Schema;
use crate::schema::node::{Array, NodeId, Types};

pub(super) struct Items<'r, 's, 'de> {
    reader: &'r mut Reader<'s, 'de>,
    /// `None` in a trusting pass.
    array: Option<&'s Array>,
    count: usize,
}

pub(in crate::arguments) struct Members<'r, 's, 'de> {
    reader: &'r mut Reader<'s, 'de>,
    keys: Keys<'s, 'de>,
    /// Where the last key begins, and 0 before the first. Only an error needs its text again.
    key_start: usize,
    value: NodeId,
}

impl Reader<'_, '_> {
    /// Goes into an array or an object, if one may stand here.
    #[inline]
    fn enter(&mut self, may_stand_here: bool) -> Result<(), Watched> {
        self.demand(may_stand_here && self.depth_left > 0)?;
        self.depth_left -= 1;
        self.cursor.at += 1;
        Ok(())
    }

    /// One that is not complete fails the pass at its end, so that the type's own error is heard first.
    #[inline]
    fn leave(&mut self, end: u8, is_complete: bool) -> Result<(), Watched> {
        self.depth_left += 1;
        self.has_failed |= !is_complete;
        if self.cursor.eat(end) { Ok(()) } else { Err(self.lost()) }
    }
}

impl<'r, 's, 'de> Items<'r, 's, 'de> {
    #[inline]
    pub(super) fn open(Place { reader, guide }: Place<'r, 's, 'de>) -> Result<Self, Watched> {
        let node = reader.node(guide);
        reader.enter(node.is_none_or(|node| node.types.has(Types::ARRAY) && !guide.is_union))?;
        Ok(Self { reader, array: node.map(|node| &node.array), count: 0 })
    }

    #[inline]
    pub(super) fn close(self) -> Result<(), Watched> {
        self.reader.leave(b']', self.array.is_none_or(|array| array.count.contains(&self.count)))
    }

    #[cold]
    fn item_failed(&self, error: Watched) -> Watched {
        self.reader.pass.failed_at(&|| format!("[{}]", self.count - 1));
        error
    }
}

impl<'de> SeqAccess<'de> for Items<'_, '_, 'de> {
    type Error = Watched;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Watched> {
        if self.reader.cursor.peek() == b']' {
            return Ok(None);
        }
        if self.count > 0 && !self.reader.cursor.eat(b',') {
            return Err(self.reader.lost());
        }
        let node = self.array.map_or(Schema::ANYTHING, |array| array.item(self.count));
        self.count += 1;
        match seed.deserialize(self.reader.place(node)) {
            Ok(item) => Ok(Some(item)),
            Err(error) => Err(self.item_failed(error)),
        }
    }
}

impl<'r, 's, 'de> Members<'r, 's, 'de> {
    #[inline]
    pub(super) fn open(Place { reader, guide }: Place<'r, 's, 'de>) -> Result<Self, Watched> {
        let node = match reader.node(guide) {
            Some(union) if guide.is_union => Some(reader.branch_of(union)?),
            node => node,
        };
        reader.enter(node.is_none_or(|node| node.types.has(Types::OBJECT)))?;
        Ok(Self {
            reader,
            keys: Keys::of(node.map(|node| &node.object)),
            key_start: 0,
            value: Schema::NOTHING,
        })
    }

    #[inline]
    pub(super) fn close(&mut self) -> Result<(), Watched> {
        self.reader.leave(b'}', self.keys.are_enough())
    }

    /// Whether the value of the key that has just been read is `null`.
    pub(in crate::arguments) fn is_next_null(&self) -> bool {
        let mut ahead = self.reader.cursor;
        ahead.eat(b':') && ahead.peek() == b'n'
    }

    /// Most keys are read here, by code that calls nothing. It reads nothing unless it gives the key.
    #[inline]
    fn expected_key(&mut self) -> Option<&'de str> {
        let mut cursor = self.reader.cursor;
        if self.key_start != 0 && !cursor.eat(b',') {
            return None;
        }
        cursor.peek();
        let key_start = cursor.at;
        let (key, value) = self.keys.admit_expected(&mut cursor)?;
        self.reader.cursor.at = cursor.at;
        self.key_start = key_start;
        self.value = value;
        Some(key)
    }

    fn any_key(&mut self) -> Result<Cow<'de, str>, Watched> {
        let cursor = &mut self.reader.cursor;
        let is_at_key = (self.key_start == 0 || cursor.eat(b',')) && cursor.peek() == b'"';
        self.key_start = cursor.at;
        let admitted = is_at_key.then(|| self.keys.admit(cursor)).flatten();
        let (key, value) = self.reader.expect(admitted)?;
        self.value = value;
        Ok(key)
    }

    /// `type_name` is that of the member's value, if it is the value that has failed.
    #[cold]
    fn member_failed(&self, error: Watched, type_name: Option<&'static str>) -> Watched {
        let key = Cursor { at: self.key_start, ..self.reader.cursor }.string().unwrap_or_default();
        self.reader.pass.failed_at(&|| key_step(&key));
        type_name.into_iter().for_each(|type_name| watched::member_failed(&key, type_name));
        error
    }
}

impl<'de> MapAccess<'de> for Members<'_, '_, 'de> {
    type Error = Watched;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Watched> {
        if self.reader.cursor.peek() == b'}' {
            return Ok(None);
        }
        let key = match self.expected_key() {
            Some(key) => Cow::Borrowed(key),
            None => self.any_key()?,
        };
        match seed.deserialize(KeyDeserializer(&Key(key), PhantomData)) {
            Ok(key) => Ok(Some(key)),
            Err(error) => Err(self.member_failed(error, None)),
        }
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Watched> {
        if !self.reader.cursor.eat(b':') {
            return Err(self.reader.lost());
        }
        let value = seed.deserialize(self.reader.place(self.value));
        value.map_err(|error| self.member_failed(error, Some(type_name::<S::Value>())))
    }
}

//! Decodes an object into separate variables, so that `#[tool]` derives no struct for each tool.
//!
//! Only a [`Decoder`] is compiled for each type. All that drives it is compiled once, here.

use std::any::type_name;
use std::cell::Cell;

use serde::de::value::Error as ValueError;
use serde::de::{self, DeserializeOwned, Deserializer, MapAccess, Visitor};

use super::flattened::Fields;
use super::key::Key;
use super::stream::Members;
use super::watched::Watched;
use super::{Input, Refusal};

/// How a parameter is decoded. It asks nothing of `T`, so an unfit type is reported only where this is made.
pub(crate) struct Decoder<T> {
    read: Read<T>,
    /// Gives `None` inside so many `Some`s, if that is a `T`.
    nothing: fn(u8) -> Option<T>,
    /// How many `Some`s a `null` is inside, where it is not the same as a missing key.
    depth_of_null: u8,
}

enum Read<T> {
    Value(fn(&mut Members<'_, '_, '_>) -> Result<T, Watched>),
    Fields(fn(&mut Fields<'_, '_, '_, '_>) -> Result<T, Watched>),
}

/// What a parameter is read from.
pub(super) enum Source<'a, 'f, 'r, 's, 'de> {
    Value(&'a mut Members<'r, 's, 'de>),
    Fields(&'a mut Fields<'f, 'r, 's, 'de>),
}

/// The variable of one parameter, during one call.
pub(crate) struct Slot<'a, T> {
    decoder: &'a Decoder<T>,
    value: Cell<Option<T>>,
}

/// The variables of a call, as a list on the stack.
pub(crate) struct Slots<'a> {
    pub(super) name: &'a str,
    pub(super) slot: &'a dyn AnySlot,
    next: Option<&'a Slots<'a>>,
}

pub(super) trait AnySlot {
    fn is_flattened(&self) -> bool;

    fn fill(&self, source: Source<'_, '_, '_, '_, '_>) -> Result<(), Watched>;

    fn clear(&self);
}

/// An `Option<Option<T>>`, under any alias, is `None` if it is left out and `Some(None)` for `null`.
pub(crate) fn tells_null_apart<T>() -> bool {
    let option = type_name::<Option<()>>().trim_end_matches("()>");
    type_name::<T>().strip_prefix(option).is_some_and(|inner| inner.starts_with(option))
}

impl<T: DeserializeOwned> Decoder<T> {
    pub(crate) fn new() -> Self {
        Self::reading(Read::Value(|members| members.next_value()), tells_null_apart::<T>().into())
    }

    /// For a parameter with a default. That is asked for by a missing key, and by a `null` that means nothing else.
    pub(crate) fn optional() -> Decoder<Option<T>> {
        Decoder { depth_of_null: if tells_null_apart::<T>() { 2 } else { 0 }, ..Decoder::new() }
    }

    pub(crate) fn flattened() -> Self {
        Self::reading(Read::Fields(|fields| T::deserialize(fields)), 0)
    }

    fn reading(read: Read<T>, depth_of_null: u8) -> Self {
        Self { read, nothing: |depth| T::deserialize(Nothing { depth }).ok(), depth_of_null }
    }
}

impl<T> Decoder<T> {
    /// What serde gives a missing field: `None` for an `Option` under any name.
    pub(crate) fn absent(&self) -> Option<T> {
        (self.nothing)(0)
    }
}

impl<'a, T> Slot<'a, T> {
    #[inline]
    pub(crate) fn new(decoder: &'a Decoder<T>) -> Self {
        Self { decoder, value: Cell::new(None) }
    }

    #[inline]
    pub(crate) fn before<'l>(&'l self, name: &'l str, next: Option<&'l Slots<'l>>) -> Slots<'l> {
        Slots { name, slot: self, next }
    }

    /// `None` if it is required and was not given.
    #[inline]
    pub(crate) fn into_value(self) -> Option<T> {
        self.value.into_inner().or_else(|| self.decoder.absent())
    }
}

impl<T> AnySlot for Slot<'_, T> {
    fn is_flattened(&self) -> bool {
        matches!(self.decoder.read, Read::Fields(_))
    }

    fn fill(&self, source: Source<'_, '_, '_, '_, '_>) -> Result<(), Watched> {
        let Decoder { read, nothing, depth_of_null } = self.decoder;
        self.value.set(match (read, source) {
            (Read::Value(read), Source::Value(members)) if *depth_of_null > 0 && members.is_next_null() => {
                read(members)?;
                nothing(*depth_of_null)
            }
            (Read::Value(read), Source::Value(members)) => Some(read(members)?),
            (Read::Fields(read), Source::Fields(fields)) => Some(read(fields)?),
            _ => return Err(unknown_key()),
        });
        Ok(())
    }

    fn clear(&self) {
        self.value.set(None);
    }
}

pub(super) fn each<'a>(slots: Option<&'a Slots<'a>>) -> impl Iterator<Item = &'a Slots<'a>> {
    std::iter::successors(slots, |slots| slots.next)
}

/// Decodes the next value of `members` into the variable for `key`.
#[inline]
pub(super) fn fill(
    slots: Option<&Slots<'_>>,
    key: &str,
    members: &mut Members<'_, '_, '_>,
) -> Result<(), Watched> {
    each(slots).find(|it| it.name == key).ok_or_else(unknown_key)?.slot.fill(Source::Value(members))
}

#[cold]
fn unknown_key() -> Watched {
    de::Error::custom("unknown key")
}

impl Input<'_> {
    pub(crate) fn fill(&self, slots: Option<&Slots<'_>>) -> Result<(), Refusal> {
        let mut is_first_pass = true;
        self.decode_with(&mut |pass, text| {
            if !std::mem::take(&mut is_first_pass) {
                each(slots).for_each(|it| it.slot.clear());
            }
            if self.schema.flattened.is_any() {
                return self.schema.flattened.fill(slots, pass, text);
            }
            pass.members(text, |members| {
                while let Some(Key(key)) = members.next_key()? {
                    fill(slots, &key, members)?;
                }
                Ok(())
            })
        })
    }
}

/// `None`, inside so many `Some`s.
struct Nothing {
    depth: u8,
}

impl<'de> Deserializer<'de> for Nothing {
    type Error = ValueError;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, ValueError> {
        Err(de::Error::custom("missing"))
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ValueError> {
        match self.depth.checked_sub(1) {
            Some(depth) => visitor.visit_some(Self { depth }),
            None => visitor.visit_none(),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

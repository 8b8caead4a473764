//! Decodes a flattened parameter from its own keys, with no buffer between the text and its type.

use std::marker::PhantomData;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};

use super::key::{Key, KeyDeserializer};
use super::slots::{self, Slots, Source};
use super::stream::{Members, Pass};
use super::watched::Watched;
use crate::schema::flatten::Flattened;

/// The object without the keys of other parameters.
pub(super) struct Fields<'a, 'r, 's, 'de> {
    members: &'a mut Members<'r, 's, 'de>,
    /// That of the flattened parameter.
    name: &'a str,
    flattened: &'a Flattened,
    /// Where the keys of the plain parameters go, unless they have been read.
    others: Option<&'a Slots<'a>>,
}

impl Flattened {
    /// Reads the text once for each flattened parameter. The first reading fills the plain ones too.
    pub(super) fn fill(&self, slots: Option<&Slots<'_>>, pass: &Pass<'_>, text: &str) -> Result<(), Watched> {
        let mut others = slots;
        for Slots { name, slot, .. } in slots::each(slots).filter(|it| it.slot.is_flattened()) {
            pass.members(text, |members| {
                slot.fill(Source::Fields(&mut Fields {
                    members,
                    name,
                    flattened: self,
                    others: others.take(),
                }))
            })?;
        }
        Ok(())
    }
}

impl<'de> MapAccess<'de> for Fields<'_, '_, '_, 'de> {
    type Error = Watched;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Watched> {
        while let Some(key) = self.members.next_key::<Key<'de>>()? {
            match self.flattened.owner(&key.0) {
                Some(owner) if owner == self.name => {
                    return seed.deserialize(KeyDeserializer(&key, PhantomData)).map(Some);
                }
                None if self.others.is_some() => slots::fill(self.others, &key.0, self.members)?,
                _ => self.members.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Watched> {
        self.members.next_value_seed(seed)
    }
}

impl<'de> Deserializer<'de> for &mut Fields<'_, '_, '_, 'de> {
    type Error = Watched;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Watched> {
        visitor.visit_map(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Watched> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

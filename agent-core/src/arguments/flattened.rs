//! Decodes a flattened parameter from its own keys, with no buffer between the text and its type.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, Visitor};

use super::key::{Key, KeyDeserializer};
use super::slots::{Fill, Slot, Slots};
use super::stream::Pass;
use super::watched::Watched;
use super::{Input, Refusal};
use crate::schema::flatten::Flattened;

/// The variables of the flattened parameters, as a list like [`Slots`].
pub trait FlatSlots {
    /// Reads the text once for each. The first reading fills `others` too.
    fn fill<S: Slots>(&mut self, source: &Source<'_, '_>, others: Option<&mut S>) -> Result<(), Watched>;
}

#[expect(missing_debug_implementations, reason = "only an expansion can reach it")]
pub struct Source<'a, 's> {
    pass: &'a Pass<'s>,
    text: &'a str,
    flattened: &'a Flattened,
}

impl FlatSlots for () {
    /// `others` are still there only if `cfg` has turned every flattened parameter off.
    fn fill<S: Slots>(&mut self, source: &Source<'_, '_>, others: Option<&mut S>) -> Result<(), Watched> {
        others.map_or(Ok(()), |others| source.pass.decode(source.text, Fill(others)))
    }
}

impl<F: Slot, Rest: FlatSlots> FlatSlots for (&str, &mut F, Rest) {
    fn fill<S: Slots>(&mut self, source: &Source<'_, '_>, others: Option<&mut S>) -> Result<(), Watched> {
        let share = Share { name: self.0, flattened: source.flattened, others };
        source.pass.decode(source.text, Reading { slot: &mut *self.1, share })?;
        self.2.fill::<S>(source, None)
    }
}

impl Input<'_> {
    pub(crate) fn fill_flattened(
        &self,
        slots: &mut impl Slots,
        flat: &mut impl FlatSlots,
    ) -> Result<(), Refusal> {
        self.decode_with(&mut |pass, text| {
            slots.clear();
            flat.fill(&Source { pass, text, flattened: &self.schema.flattened }, Some(&mut *slots))
        })
    }
}

/// The keys of one flattened parameter, and where the keys of the plain ones go.
struct Share<'a, S> {
    name: &'a str,
    flattened: &'a Flattened,
    others: Option<&'a mut S>,
}

struct Reading<'a, F, S> {
    slot: &'a mut F,
    share: Share<'a, S>,
}

impl<'de, F: Slot, S: Slots> DeserializeSeed<'de> for Reading<'_, F, S> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de, F: Slot, S: Slots> Visitor<'de> for Reading<'_, F, S> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, map: M) -> Result<(), M::Error> {
        self.slot.decode(&mut Whole(Fields { map, share: self.share }))
    }
}

/// The object without the keys of other parameters.
struct Fields<'a, M, S> {
    map: M,
    share: Share<'a, S>,
}

impl<'de, M: MapAccess<'de>, S: Slots> MapAccess<'de> for Fields<'_, M, S> {
    type Error = M::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, M::Error> {
        while let Some(key) = self.map.next_key::<Key<'de>>()? {
            match (self.share.flattened.owner(&key.0), &mut self.share.others) {
                (Some(owner), _) if owner == self.share.name => {
                    return seed.deserialize(KeyDeserializer(&key, PhantomData)).map(Some);
                }
                (None, Some(others)) => others.fill(&key.0, &mut self.map)?,
                _ => self.map.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, M::Error> {
        self.map.next_value_seed(seed)
    }
}

impl<'de, M: MapAccess<'de>, S: Slots> Deserializer<'de> for &mut Fields<'_, M, S> {
    type Error = M::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, M::Error> {
        visitor.visit_map(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, M::Error> {
        visitor.visit_newtype_struct(self)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option unit unit_struct
        seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

/// A slot takes the next value of a map, so this is a map whose next value is all the fields.
struct Whole<'a, M, S>(Fields<'a, M, S>);

impl<'de, M: MapAccess<'de>, S: Slots> MapAccess<'de> for Whole<'_, M, S> {
    type Error = M::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, _: K) -> Result<Option<K::Value>, M::Error> {
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, M::Error> {
        seed.deserialize(&mut self.0)
    }
}

//! Decodes an object into separate variables, so that `#[tool]` derives no struct for each tool.

use std::fmt;

use serde::de::value::Error as ValueError;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, MapAccess, Visitor};

use super::key::Key;

/// A list of variables, each named by a key.
pub trait Slots {
    /// Decodes the next value of `map` into the variable for `key`.
    fn fill<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error>;

    /// Forgets what an abandoned pass decoded.
    fn clear(&mut self);
}

impl Slots for () {
    fn fill<'de, M: MapAccess<'de>>(&mut self, _: &str, _: &mut M) -> Result<(), M::Error> {
        Err(de::Error::custom("unknown key"))
    }

    fn clear(&mut self) {}
}

impl<S: Slot, Rest: Slots> Slots for (&str, &mut S, Rest) {
    #[inline]
    fn fill<'de, M: MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
        if key == self.0 { self.1.decode(map) } else { self.2.fill(key, map) }
    }

    #[inline]
    fn clear(&mut self) {
        self.1.given();
        self.2.clear();
    }
}

/// The variable of one parameter.
pub trait Slot: Send {
    /// The parameter's type.
    type Value;

    /// Decodes the next value of `map`.
    fn decode<'de, M: MapAccess<'de>>(&mut self, map: &mut M) -> Result<(), M::Error>;

    /// Takes the value, if one was given.
    fn given(&mut self) -> Option<Self::Value>;

    /// Takes the value, or what serde gives a missing field: `None` for an `Option` under any name.
    fn given_or_absent(&mut self) -> Option<Self::Value>;
}

impl<T: DeserializeOwned + Send> Slot for Option<T> {
    type Value = T;

    #[inline]
    fn decode<'de, M: MapAccess<'de>>(&mut self, map: &mut M) -> Result<(), M::Error> {
        map.next_value().map(|value| *self = Some(value))
    }

    #[inline]
    fn given(&mut self) -> Option<T> {
        self.take()
    }

    #[inline]
    fn given_or_absent(&mut self) -> Option<T> {
        self.take().or_else(|| T::deserialize(Absent).ok())
    }
}

/// The variable of an `Option<Option<T>>`, which is `None` if it is left out and `Some(None)` for `null`.
#[derive(Debug)]
pub struct Twice<T>(pub(crate) Option<Option<T>>);

impl<T: DeserializeOwned + Send> Slot for Twice<T> {
    type Value = Option<Option<T>>;

    fn decode<'de, M: MapAccess<'de>>(&mut self, map: &mut M) -> Result<(), M::Error> {
        self.0.decode(map)
    }

    fn given(&mut self) -> Option<Self::Value> {
        self.0.take().map(Some)
    }

    fn given_or_absent(&mut self) -> Option<Self::Value> {
        Some(self.0.take())
    }
}

/// For a parameter with a default, where `null` does not ask for that.
pub(crate) struct Given<S>(pub(crate) S);

impl<S: Slot> Slot for Given<S> {
    type Value = Option<S::Value>;

    fn decode<'de, M: MapAccess<'de>>(&mut self, map: &mut M) -> Result<(), M::Error> {
        self.0.decode(map)
    }

    fn given(&mut self) -> Option<Self::Value> {
        self.0.given().map(Some)
    }

    fn given_or_absent(&mut self) -> Option<Self::Value> {
        Some(self.0.given())
    }
}

struct Absent;

impl<'de> Deserializer<'de> for Absent {
    type Error = ValueError;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, ValueError> {
        Err(de::Error::custom("missing"))
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, ValueError> {
        visitor.visit_none()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}

pub(super) struct Fill<'a, S>(pub(super) &'a mut S);

impl<'de, S: Slots> DeserializeSeed<'de> for Fill<'_, S> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_map(self)
    }
}

impl<'de, S: Slots> Visitor<'de> for Fill<'_, S> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some(Key(key)) = map.next_key()? {
            self.0.fill(&key, &mut map)?;
        }
        Ok(())
    }
}

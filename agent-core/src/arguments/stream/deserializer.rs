//! Passes each request on to serde_json, with a visitor that checks what comes back.

use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Visitor};

use super::Checked;
use crate::arguments::key::{Key, KeyDeserializer};
use crate::arguments::watched::Watched;

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Checked<'_, '_, S> {
    type Value = S::Value;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        self.inner.deserialize(self.place.carry(deserializer)).map_err(Watched::into_foreign)
    }
}

macro_rules! pass_on {
    ($($method:ident($($name:ident: $kind:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $($name: $kind,)* visitor: V) -> Result<V::Value, Watched> {
            let place = self.place;
            self.inner.$method($($name,)* place.carry(visitor)).map_err(|error| place.pass.relay(&error))
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Checked<'_, '_, D> {
    type Error = Watched;

    pass_on! {
        deserialize_any() deserialize_bool() deserialize_char() deserialize_str() deserialize_string()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_bytes() deserialize_byte_buf() deserialize_option() deserialize_unit()
        deserialize_seq() deserialize_map() deserialize_identifier()
        deserialize_unit_struct(name: &'static str)
        deserialize_tuple(length: usize)
        deserialize_tuple_struct(name: &'static str, length: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
    }

    #[inline]
    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Watched> {
        let pass = self.place.pass;
        pass.wants_float.set(true);
        let value = self.inner.deserialize_f64(self.place.carry(visitor));
        pass.wants_float.set(false);
        value.map_err(|error| pass.relay(&error))
    }

    // The node has to see the number as written. It knows itself what rounding does to its bounds.
    #[inline]
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Watched> {
        self.deserialize_f64(visitor)
    }

    // What the type ignores must still meet the schema.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Watched> {
        let pass = self.place.pass;
        let was_ignoring = pass.is_ignoring.replace(pass.is_trusting());
        let value = self.deserialize_any(visitor);
        pass.is_ignoring.set(was_ignoring);
        value
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Watched> {
        // `RawValue` asks for the text under a private name, and nothing inside it is visited.
        self.place.pass.demand(!name.starts_with("$serde_json") || self.place.pass.is_trusting())?;
        let place = self.place;
        self.inner
            .deserialize_newtype_struct(name, place.carry(visitor))
            .map_err(|error| place.pass.relay(&error))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Watched> {
        let pass = self.place.pass;
        if pass.is_trusting() {
            return self
                .inner
                .deserialize_enum(name, variants, self.place.carry(visitor))
                .map_err(|error| pass.relay(&error));
        }
        // Only a unit variant can be checked in passing. Any other is one branch of a union.
        let variant = Key::deserialize(self)?;
        let value = KeyDeserializer(&variant, PhantomData).deserialize_enum(name, variants, visitor);
        pass.watch(&value);
        value
    }
}

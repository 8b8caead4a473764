//! Passes each request on to serde_json, with a visitor that checks what comes back.

use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Visitor};

use super::Checked;
use crate::arguments::key::{Key, KeyDeserializer};

impl<'de, S: DeserializeSeed<'de>> DeserializeSeed<'de> for Checked<'_, '_, S> {
    type Value = S::Value;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<S::Value, D::Error> {
        self.inner.deserialize(self.place.carry(deserializer))
    }
}

macro_rules! pass_on {
    ($($method:ident($($name:ident: $kind:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $($name: $kind,)* visitor: V) -> Result<V::Value, D::Error> {
            let value = self.inner.$method($($name,)* self.place.carry(visitor));
            self.place.pass.watch(&value);
            value
        }
    )*};
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for Checked<'_, '_, D> {
    type Error = D::Error;

    pass_on! {
        deserialize_any() deserialize_bool() deserialize_char() deserialize_str() deserialize_string()
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128()
        deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
        deserialize_f64() deserialize_bytes() deserialize_byte_buf() deserialize_option() deserialize_unit()
        deserialize_seq() deserialize_map() deserialize_identifier()
        deserialize_unit_struct(name: &'static str)
        deserialize_tuple(length: usize)
        deserialize_tuple_struct(name: &'static str, length: usize)
        deserialize_struct(name: &'static str, fields: &'static [&'static str])
    }

    // The bounds apply to the number as written, not to its nearest `f32`.
    #[inline]
    fn deserialize_f32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.deserialize_f64(visitor)
    }

    // What the type ignores must still meet the schema.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.deserialize_any(visitor)
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        // `RawValue` asks for the text under a private name, and nothing inside it is visited.
        self.place.pass.demand(!name.starts_with("$serde_json") || self.place.pass.is_trusting())?;
        let value = self.inner.deserialize_newtype_struct(name, self.place.carry(visitor));
        self.place.pass.watch(&value);
        value
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        let pass = self.place.pass;
        if pass.is_trusting() {
            return self.inner.deserialize_enum(name, variants, visitor);
        }
        // Only a unit variant can be checked in passing. Any other is one branch of a union.
        let variant = Key::deserialize(self)?;
        let value = KeyDeserializer(&variant, PhantomData).deserialize_enum(name, variants, visitor);
        pass.watch(&value);
        value
    }
}

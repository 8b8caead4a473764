//! Checks each value on its way from serde_json to the type's own visitor.

use std::fmt;

use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};

use super::Checked;
use super::access::{Items, Members};
use crate::schema::node::Types;
use crate::schema::number::Num;

macro_rules! visit_integers {
    ($($method:ident($kind:ty))*) => {$(
        #[inline]
        fn $method<E: Error>(self, n: $kind) -> Result<V::Value, E> {
            self.place.demand(|node| i128::try_from(n).is_ok_and(|n| node.admits_number(Num::Int(n), Types::NUMBER)))?;
            self.inner.$method(n)
        }
    )*};
}

impl<V> Checked<'_, V> {
    #[inline]
    fn demand_null<E: Error>(&self) -> Result<(), E> {
        self.place.demand(|node| self.place.or_null || node.admits_word("null", Types::NULL))
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Checked<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    visit_integers! { visit_i64(i64) visit_u64(u64) visit_i128(i128) visit_u128(u128) }

    #[inline]
    fn visit_f64<E: Error>(self, n: f64) -> Result<V::Value, E> {
        self.place.demand(|node| node.admits_number(Num::Float(n), Types::FRACTION))?;
        self.inner.visit_f64(n)
    }

    #[inline]
    fn visit_bool<E: Error>(self, value: bool) -> Result<V::Value, E> {
        self.place.demand(|node| node.admits_word(if value { "true" } else { "false" }, Types::BOOLEAN))?;
        self.inner.visit_bool(value)
    }

    #[inline]
    fn visit_str<E: Error>(self, text: &str) -> Result<V::Value, E> {
        self.place.demand(|node| node.admits_string(text))?;
        self.inner.visit_str(text)
    }

    #[inline]
    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<V::Value, E> {
        self.place.demand(|node| node.admits_string(text))?;
        self.inner.visit_borrowed_str(text)
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<V::Value, E> {
        self.place.demand(|_| false)?;
        self.inner.visit_bytes(bytes)
    }

    #[inline]
    fn visit_none<E: Error>(self) -> Result<V::Value, E> {
        self.demand_null()?;
        self.inner.visit_none()
    }

    #[inline]
    fn visit_unit<E: Error>(self) -> Result<V::Value, E> {
        self.demand_null()?;
        self.inner.visit_unit()
    }

    #[inline]
    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<V::Value, D::Error> {
        self.inner.visit_some(self.place.carry(deserializer))
    }

    #[inline]
    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<V::Value, D::Error> {
        self.inner.visit_newtype_struct(self.place.carry(deserializer))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<V::Value, A::Error> {
        let place = self.place;
        place.demand(|node| node.types.has(Types::ARRAY) && place.can_descend())?;
        let mut items = Items { place, seq, count: 0 };
        let value = self.inner.visit_seq(&mut items)?;
        place.demand(|node| node.array.count.contains(&items.count))?;
        Ok(value)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<V::Value, A::Error> {
        let place = self.place;
        place.demand(|node| node.types.has(Types::OBJECT) && place.can_descend())?;
        let mut members = Members::new(place, map);
        let value = self.inner.visit_map(&mut members)?;
        place.demand(|node| members.keys.are_enough_for(&node.object))?;
        Ok(value)
    }
}

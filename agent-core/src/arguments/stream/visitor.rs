//! Checks each value on its way from serde_json to the type's own visitor.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer, EnumAccess, Error, MapAccess, SeqAccess, Visitor};

use super::access::{Items, Member, Members};
use super::keys::Keys;
use super::{Checked, Place, WIDE};
use crate::arguments::key::Key;
use crate::arguments::unfit;
use crate::arguments::watched::{self, Unfit, Watched};
use crate::schema::Schema;
use crate::schema::node::Types;

macro_rules! visit_integers {
    ($($method:ident($kind:ty))*) => {$(
        #[inline]
        fn $method<E: Error>(self, n: $kind) -> Result<V::Value, E> {
            let place = self.place;
            let is_sure = i64::try_from(n).is_ok_and(|n| place.guide.integers.holds(n));
            place.pass.demand(is_sure || place.admits_integer(n.try_into().ok())).map_err(Watched::into_foreign)?;
            self.inner.$method(n).map_err(Watched::into_foreign)
        }
    )*};
}

impl Place<'_, '_> {
    #[inline]
    fn demand_string(self, text: &str) -> Result<(), Watched> {
        self.pass.demand(self.guide.bytes.holds(text.len()) || self.admits_string(text))
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for Checked<'_, '_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.expecting(f)
    }

    visit_integers! { visit_i64(i64) visit_u64(u64) visit_i128(i128) visit_u128(u128) }

    #[inline]
    fn visit_f64<E: Error>(self, n: f64) -> Result<V::Value, E> {
        self.place
            .pass
            .demand(self.place.guide.fractions.holds(n) || self.place.admits_fraction(n))
            .map_err(Watched::into_foreign)?;
        // Each flattened parameter ignores the keys of the others, whose own reading rounds nothing.
        if n.abs() >= WIDE && !self.place.pass.wants_float.get() && !self.place.pass.is_ignoring.get() {
            self.place.pass.demand_unrounded(n).map_err(Watched::into_foreign)?;
        }
        self.inner.visit_f64(n).map_err(Watched::into_foreign)
    }

    #[inline]
    fn visit_bool<E: Error>(self, value: bool) -> Result<V::Value, E> {
        self.place.pass.demand(self.place.admits_bool(value)).map_err(Watched::into_foreign)?;
        self.inner.visit_bool(value).map_err(Watched::into_foreign)
    }

    #[inline]
    fn visit_str<E: Error>(self, text: &str) -> Result<V::Value, E> {
        self.place.demand_string(text).map_err(Watched::into_foreign)?;
        if unfit::is_mark(text) {
            watched::met_unfit(if self.place.pass.is_ignoring.get() {
                Unfit::Ignored
            } else {
                Unfit::Offered
            });
            return self.inner.visit_bytes(unfit::BYTES).map_err(Watched::into_foreign);
        }
        self.inner.visit_str(text).map_err(Watched::into_foreign)
    }

    #[inline]
    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<V::Value, E> {
        self.place.demand_string(text).map_err(Watched::into_foreign)?;
        self.inner.visit_borrowed_str(text).map_err(Watched::into_foreign)
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<V::Value, E> {
        self.place.pass.demand(self.place.pass.is_trusting()).map_err(Watched::into_foreign)?;
        self.inner.visit_bytes(bytes).map_err(Watched::into_foreign)
    }

    #[inline]
    fn visit_none<E: Error>(self) -> Result<V::Value, E> {
        self.place.pass.demand(self.place.guide.takes_null).map_err(Watched::into_foreign)?;
        self.inner.visit_none().map_err(Watched::into_foreign)
    }

    #[inline]
    fn visit_unit<E: Error>(self) -> Result<V::Value, E> {
        self.place.pass.demand(self.place.guide.takes_null).map_err(Watched::into_foreign)?;
        self.inner.visit_unit().map_err(Watched::into_foreign)
    }

    #[inline]
    fn visit_some<D: Deserializer<'de>>(self, deserializer: D) -> Result<V::Value, D::Error> {
        self.inner.visit_some(self.place.carry(deserializer)).map_err(Watched::into_foreign)
    }

    #[inline]
    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<V::Value, D::Error> {
        self.inner.visit_newtype_struct(self.place.carry(deserializer)).map_err(Watched::into_foreign)
    }

    #[inline]
    fn visit_seq<A: SeqAccess<'de>>(self, seq: A) -> Result<V::Value, A::Error> {
        let place = self.place;
        let pass = self.place.pass;
        pass.demand(place.enter(Types::ARRAY)).map_err(Watched::into_foreign)?;
        let mut items = Items { pass, array: place.node().map(|node| &node.array), seq, count: 0 };
        let value = self.inner.visit_seq(&mut items);
        place.leave(items.array.is_none_or(|array| array.count.contains(&items.count)));
        value.map_err(Watched::into_foreign)
    }

    #[inline]
    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<V::Value, A::Error> {
        let place = self.place;
        let pass = self.place.pass;
        pass.demand(place.enter(Types::OBJECT)).map_err(Watched::into_foreign)?;
        let keys = Keys::of(place.node());
        let key = Key(Cow::Borrowed(""));
        let mut members = Members { map, at: Member { pass, keys, key, value: Schema::NOTHING } };
        let value = self.inner.visit_map(&mut members);
        place.leave(members.at.keys.are_enough(pass));
        value.map_err(Watched::into_foreign)
    }

    /// Only a trusting pass gets here.
    fn visit_enum<A: EnumAccess<'de>>(self, access: A) -> Result<V::Value, A::Error> {
        self.inner.visit_enum(self.place.carry(access)).map_err(Watched::into_foreign)
    }
}

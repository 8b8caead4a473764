//! The key of an object, read once and then handed to the type that wants it.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::sync::LazyLock;

use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, Visitor};

use crate::id::Id;

/// Begins a key that is to be offered as an integer even to a type that asks for anything, as serde's buffer
/// does. No caller can know it, and its first character is always escaped, so only a key that is owned has it.
static INTEGER_MARK: LazyLock<String> = LazyLock::new(|| format!("\0{}", Id::unguessable()));

/// The marked form of `key`, if it spells an integer that serde can buffer.
pub(super) fn as_integer_key(key: &str) -> Option<String> {
    let is_canonical = key.parse::<i128>().is_ok_and(|n| n.to_string() == key);
    let fits = key.parse::<i64>().is_ok() || key.parse::<u64>().is_ok();
    (is_canonical && fits).then(|| format!("{}{key}", *INTEGER_MARK))
}

pub(super) fn without_mark(key: &str) -> &str {
    key.strip_prefix(INTEGER_MARK.as_str()).unwrap_or(key)
}

/// Borrows from the text unless it has an escape, which `Cow`'s own `Deserialize` never does.
pub(super) struct Key<'de>(pub(super) Cow<'de, str>);

impl<'de> Deserialize<'de> for Key<'de> {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_str(KeyVisitor)
    }
}

struct KeyVisitor;

impl<'de> Visitor<'de> for KeyVisitor {
    type Value = Key<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    #[inline]
    fn visit_borrowed_str<E>(self, key: &'de str) -> Result<Self::Value, E> {
        Ok(Key(Cow::Borrowed(key)))
    }

    fn visit_str<E>(self, key: &str) -> Result<Self::Value, E> {
        Ok(Key(Cow::Owned(key.to_owned())))
    }
}

/// Offers a key as serde_json does: as text, or as the number or variant that it spells.
pub(super) struct KeyDeserializer<'a, 'de, E>(pub(super) &'a Key<'de>, pub(super) PhantomData<E>);

macro_rules! parse_key {
    ($($method:ident => $visit:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, E> {
            // White space would let two keys spell one number.
            match serde_json::from_str(&self.0.0).ok().filter(|_| self.0.0.trim() == self.0.0) {
                Some(parsed) => visitor.$visit(parsed),
                None => self.deserialize_any(visitor),
            }
        }
    )*};
}

#[cold]
fn marked_integer(key: &str) -> Option<Result<u64, i64>> {
    let digits = key.strip_prefix(INTEGER_MARK.as_str())?;
    digits.parse().map(Ok).or_else(|_| digits.parse().map(Err)).ok()
}

impl<'de, E: de::Error> Deserializer<'de> for KeyDeserializer<'_, 'de, E> {
    type Error = E;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, E> {
        match &self.0.0 {
            Cow::Borrowed(key) => visitor.visit_borrowed_str(key),
            Cow::Owned(key) => match marked_integer(key) {
                Some(Ok(n)) => visitor.visit_u64(n),
                Some(Err(negative)) => visitor.visit_i64(negative),
                None => visitor.visit_str(key),
            },
        }
    }

    parse_key! {
        deserialize_bool => visit_bool,
        deserialize_i8 => visit_i64,
        deserialize_i16 => visit_i64,
        deserialize_i32 => visit_i64,
        deserialize_i64 => visit_i64,
        deserialize_i128 => visit_i128,
        deserialize_u8 => visit_u64,
        deserialize_u16 => visit_u64,
        deserialize_u32 => visit_u64,
        deserialize_u64 => visit_u64,
        deserialize_u128 => visit_u128,
        deserialize_f32 => visit_f64,
        deserialize_f64 => visit_f64,
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, E> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value, E> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, E> {
        visitor.visit_enum(self.0.0.as_ref().into_deserializer())
    }

    serde::forward_to_deserialize_any! {
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

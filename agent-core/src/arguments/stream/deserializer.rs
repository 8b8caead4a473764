//! Gives a type the value that it asks for. It takes and refuses the same kinds of value as serde_json does.

use std::borrow::Cow;
use std::iter::once;

use serde::de::value::{BorrowedStrDeserializer, CowStrDeserializer, MapAccessDeserializer, MapDeserializer};
use serde::de::{Deserializer, Visitor};

use super::Reader;
use super::access::{Items, Members};
use super::numbers::Number;
use crate::arguments::unfit;
use crate::arguments::watched::{self, Unfit, Watched};
use crate::schema::guide::Guide;

/// The next value of the text, and where in the schema it belongs. It fits in two registers.
pub(super) struct Place<'r, 's, 'de> {
    pub(super) reader: &'r mut Reader<'s, 'de>,
    pub(super) guide: &'s Guide,
}

impl<'de> Place<'_, '_, 'de> {
    #[inline]
    fn peek(&mut self) -> u8 {
        self.reader.cursor.peek()
    }

    #[inline]
    fn visit_number<V: Visitor<'de>>(mut self, may_round: bool, visitor: V) -> Result<V::Value, Watched> {
        if !matches!(self.peek(), b'0'..=b'9' | b'-') {
            return Err(self.mismatch(&visitor));
        }
        match self.number(may_round)? {
            Number::Unsigned(n) => visitor.visit_u64(n),
            Number::Signed(n) => visitor.visit_i64(n),
            Number::Float(n) => visitor.visit_f64(n),
        }
    }

    #[inline]
    fn visit_string<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Watched> {
        match self.string()? {
            Cow::Borrowed(text) => visitor.visit_borrowed_str(text),
            Cow::Owned(text) if unfit::is_mark(&text) => {
                watched::met_unfit(if self.reader.is_ignoring { Unfit::Ignored } else { Unfit::Offered });
                visitor.visit_bytes(unfit::BYTES)
            }
            Cow::Owned(text) => visitor.visit_string(text),
        }
    }

    #[inline]
    fn visit_array<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Watched> {
        let mut items = Items::open(self)?;
        let value = visitor.visit_seq(&mut items);
        closed(value, items.close())
    }

    #[inline]
    fn visit_object<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Watched> {
        let mut members = Members::open(self)?;
        let value = visitor.visit_map(&mut members);
        closed(value, members.close())
    }

    /// With serde_json's `arbitrary_precision`, a type that asks for any value can keep all of a number's digits.
    fn visit_digits<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Watched> {
        let mut start = self.reader.cursor;
        self.number(true)?;
        let number: Option<serde_json::Number> = start.skip().and_then(|written| written.parse().ok());
        self.reader.expect(number)?.deserialize_any(visitor).map_err(serde::de::Error::custom)
    }
}

/// The type's own error comes first.
#[inline]
pub(super) fn closed<T>(value: Result<T, Watched>, closing: Result<(), Watched>) -> Result<T, Watched> {
    match closing {
        Ok(()) => value,
        Err(error) => value.and(Err(error)),
    }
}

macro_rules! same_as {
    ($target:ident: $($method:ident($($kind:ty),*))*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, $(_: $kind,)* visitor: V) -> Result<V::Value, Watched> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Place<'_, '_, 'de> {
    type Error = Watched;

    same_as! { deserialize_u64:
        deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64()
        deserialize_u8() deserialize_u16() deserialize_u32()
    }
    // The node has to see the number as written. It knows itself what rounding does to its bounds.
    same_as! { deserialize_f64: deserialize_f32() }
    same_as! { deserialize_str: deserialize_char() deserialize_string() deserialize_identifier() }
    same_as! { deserialize_bytes: deserialize_byte_buf() }
    same_as! { deserialize_unit: deserialize_unit_struct(&'static str) }
    same_as! { deserialize_seq: deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize) }

    fn deserialize_any<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Watched> {
        match self.peek() {
            b'"' => self.visit_string(visitor),
            b'{' => self.visit_object(visitor),
            b'[' => self.visit_array(visitor),
            b't' | b'f' => visitor.visit_bool(self.boolean()?),
            b'n' => self.null().and_then(|()| visitor.visit_unit()),
            _ if const { std::mem::needs_drop::<serde_json::Number>() } => self.visit_digits(visitor),
            _ => self.visit_number(false, visitor),
        }
    }

    // What the type ignores must still meet the schema.
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Watched> {
        let Self { reader, guide } = self;
        let was_ignoring = std::mem::replace(&mut reader.is_ignoring, reader.pass.is_trusting());
        let value = Place { reader, guide }.deserialize_any(visitor);
        reader.is_ignoring = was_ignoring;
        value
    }

    #[inline]
    fn deserialize_bool<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Watched> {
        match self.peek() {
            b't' | b'f' => visitor.visit_bool(self.boolean()?),
            _ => Err(self.mismatch(&visitor)),
        }
    }

    #[inline]
    fn deserialize_u64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Watched> {
        self.visit_number(false, visitor)
    }

    #[inline]
    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Watched> {
        self.visit_number(true, visitor)
    }

    fn deserialize_i128<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Watched> {
        visitor.visit_i128(self.wide_integer()?)
    }

    fn deserialize_u128<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Watched> {
        visitor.visit_u128(self.wide_integer()?)
    }

    #[inline]
    fn deserialize_str<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Watched> {
        if self.peek() == b'"' { self.visit_string(visitor) } else { Err(self.mismatch(&visitor)) }
    }

    fn deserialize_bytes<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Watched> {
        match self.peek() {
            b'"' => visitor.visit_bytes(self.string()?.as_bytes()),
            _ => self.deserialize_seq(visitor),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Watched> {
        if self.peek() != b'n' {
            return visitor.visit_some(self);
        }
        self.null()?;
        visitor.visit_none()
    }

    fn deserialize_unit<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Watched> {
        if self.peek() != b'n' {
            return Err(self.mismatch(&visitor));
        }
        self.null()?;
        visitor.visit_unit()
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Watched> {
        if !name.starts_with("$serde_json") {
            return visitor.visit_newtype_struct(self);
        }
        // `RawValue` asks for the text under a private name, so nothing inside it can be checked in passing.
        self.reader.demand(self.reader.pass.is_trusting())?;
        let text = self.reader.cursor.skip();
        let text = BorrowedStrDeserializer::new(self.reader.expect(text)?);
        visitor.visit_map(MapDeserializer::new(once((name, text))))
    }

    #[inline]
    fn deserialize_seq<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Watched> {
        if self.peek() == b'[' { self.visit_array(visitor) } else { Err(self.mismatch(&visitor)) }
    }

    #[inline]
    fn deserialize_map<V: Visitor<'de>>(mut self, visitor: V) -> Result<V::Value, Watched> {
        if self.peek() == b'{' { self.visit_object(visitor) } else { Err(self.mismatch(&visitor)) }
    }

    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(
        mut self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Watched> {
        if self.peek() == b'{' { self.visit_object(visitor) } else { self.deserialize_seq(visitor) }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        mut self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Watched> {
        match self.peek() {
            b'"' => visitor.visit_enum(CowStrDeserializer::new(self.string()?)),
            b'{' => {
                let mut members = Members::open(self)?;
                let value = visitor.visit_enum(MapAccessDeserializer::new(&mut members));
                closed(value, members.close())
            }
            _ => Err(self.mismatch(&visitor)),
        }
    }
}

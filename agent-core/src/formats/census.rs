//! Reads JSON into a type, and notes which of the type's fields and variants the JSON had.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, IntoDeserializer, VariantAccess, Visitor,
};
use serde::forward_to_deserialize_any;
use serde_json::{Error, Result, Value};

/// Whether each `Type.member` that serde has named was seen.
#[derive(Default)]
pub(super) struct Census(RefCell<BTreeMap<String, bool>>);

impl Census {
    pub(super) fn read<T: DeserializeOwned>(&self, value: &Value) -> Result<T> {
        T::deserialize(Counting { value, census: self })
    }

    pub(super) fn seen(&self) -> BTreeSet<String> {
        self.0.borrow().iter().filter(|(_, is_seen)| **is_seen).map(|(name, _)| name.clone()).collect()
    }

    pub(super) fn unseen(&self) -> Vec<String> {
        self.0.borrow().iter().filter(|(_, is_seen)| !**is_seen).map(|(name, _)| name.clone()).collect()
    }

    fn note_fields(&self, name: &str, fields: &[&str], object: &Value) {
        // An empty field does not count, since serde never gets to the type inside it.
        self.note(name, fields, |field| match &object[field] {
            Value::Null => false,
            Value::Array(items) => !items.is_empty(),
            Value::Object(entries) => !entries.is_empty(),
            _ => true,
        });
    }

    fn note(&self, name: &str, members: &[&str], is_seen: impl Fn(&str) -> bool) {
        for member in members {
            *self.0.borrow_mut().entry(format!("{name}.{member}")).or_default() |= is_seen(member);
        }
    }
}

#[derive(Clone, Copy)]
struct Counting<'a> {
    value: &'a Value,
    census: &'a Census,
}

impl<'a> Counting<'a> {
    fn entries(self) -> MapDeserializer<'a, impl Iterator<Item = (&'a str, Self)>, Error> {
        let fields = self.value.as_object().into_iter().flatten();
        MapDeserializer::new(fields.map(move |(key, value)| (key.as_str(), Self { value, ..self })))
    }
}

impl<'a> Deserializer<'a> for Counting<'a> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        match self.value {
            Value::Array(items) => {
                visitor.visit_seq(SeqDeserializer::new(items.iter().map(|value| Self { value, ..self })))
            }
            Value::Object(_) => visitor.visit_map(self.entries()),
            scalar => scalar.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'a>>(self, name: &str, fields: &[&str], visitor: V) -> Result<V::Value> {
        self.census.note_fields(name, fields, self.value);
        self.deserialize_any(visitor)
    }

    fn deserialize_enum<V: Visitor<'a>>(self, name: &str, variants: &[&str], visitor: V) -> Result<V::Value> {
        self.census
            .note(name, variants, |variant| self.value == variant || self.value.get(variant).is_some());
        match self.value.as_object().and_then(|fields| fields.iter().next()) {
            Some((variant, value)) => {
                let path = format!("{name}.{variant}");
                visitor.visit_enum(Variant { name: variant, path, content: Self { value, ..self } })
            }
            None => visitor.visit_enum(self.value.as_str().unwrap_or_default().into_deserializer()),
        }
    }

    forward_to_deserialize_any! {
        <W: Visitor<'a>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct seq tuple
        tuple_struct map identifier ignored_any
    }
}

impl<'a> IntoDeserializer<'a, Error> for Counting<'a> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// A variant that has content. Serde's own adapter would not name its fields.
struct Variant<'a> {
    name: &'a str,
    path: String,
    content: Counting<'a>,
}

impl<'a> EnumAccess<'a> for Variant<'a> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<(S::Value, Self)> {
        Ok((seed.deserialize(IntoDeserializer::<Error>::into_deserializer(self.name))?, self))
    }
}

impl<'a> VariantAccess<'a> for Variant<'a> {
    type Error = Error;

    fn unit_variant(self) -> Result<()> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self.content)
    }

    fn tuple_variant<V: Visitor<'a>>(self, _: usize, visitor: V) -> Result<V::Value> {
        self.content.deserialize_any(visitor)
    }

    fn struct_variant<V: Visitor<'a>>(self, fields: &'static [&'static str], visitor: V) -> Result<V::Value> {
        self.content.census.note_fields(&self.path, fields, self.content.value);
        self.content.deserialize_any(visitor)
    }
}

//! Parameters whose types lack `JsonSchema` or `Deserialize`: `#[arg(schema = ..)]` and `#[arg(from_str)]`.

use std::borrow::Cow;
use std::fmt::Display;
use std::marker::PhantomData;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{Deserialize, DeserializeOwned, Deserializer, Error};
use serde_json::Value;

use super::returns::{Probe, probe_type};

/// A `T` that is decoded by `How`, and has the schema of `S`.
pub struct Foreign<T, S: ?Sized, How>(pub T, PhantomData<fn(&S, How)>);

pub struct BySerde;
pub struct ByFromStr;
/// For a `FromStr` whose error has no text.
pub struct ByMuteFromStr;

impl<T, S: JsonSchema + ?Sized, How> JsonSchema for Foreign<T, S, How> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        S::schema_name()
    }

    fn schema_id() -> Cow<'static, str> {
        format!("foreign {}", S::schema_id()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<S>()
    }
}

impl<'de, T: Deserialize<'de>, S: ?Sized> Deserialize<'de> for Foreign<T, S, BySerde> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(|value| Self(value, PhantomData))
    }
}

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Foreign<T, str, ByFromStr> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let parsed = String::deserialize(deserializer)?.parse();
        parsed.map(|value| Self(value, PhantomData)).map_err(D::Error::custom)
    }
}

impl<'de, T: FromStr> Deserialize<'de> for Foreign<T, str, ByMuteFromStr> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let parsed = String::deserialize(deserializer)?.parse();
        parsed.map(|value| Self(value, PhantomData)).map_err(|_| D::Error::custom("this text is not valid"))
    }
}

pub trait ParsesWithReason<T> {
    fn parsed(&self) -> Probe<Foreign<T, str, ByFromStr>> {
        probe_type()
    }
}

impl<T: FromStr<Err: Display>> ParsesWithReason<T> for &Probe<T> {}

pub trait ParsesMutely<T> {
    fn parsed(&self) -> Probe<Foreign<T, str, ByMuteFromStr>> {
        probe_type()
    }
}

impl<T> ParsesMutely<T> for Probe<T> {}

impl<T> Probe<T> {
    pub fn described_as<S: ?Sized>(self) -> Probe<Foreign<T, S, BySerde>> {
        probe_type()
    }

    pub fn optional(self) -> Probe<Option<T>> {
        probe_type()
    }

    pub fn listed(self) -> Probe<Vec<T>> {
        probe_type()
    }
}

pub fn each<T, U>(list: Vec<T>, convert: impl FnMut(T) -> U) -> Vec<U> {
    list.into_iter().map(convert).collect()
}

/// The default of a `from_str` parameter is published if its type can be displayed.
pub trait Displayed<T> {
    fn displayed(&self, value: &T) -> Option<Value>;
}

impl<T: Display> Displayed<T> for &Probe<T> {
    fn displayed(&self, value: &T) -> Option<Value> {
        Some(value.to_string().into())
    }
}

pub trait NotDisplayed<T> {
    fn displayed(&self, _: &T) -> Option<Value> {
        None
    }
}

impl<T> NotDisplayed<T> for Probe<T> {}

#[diagnostic::on_unimplemented(
    message = "`from_str` cannot make a `{Self}` of a string",
    label = "it must be `FromStr + Send`, or an `Option` or a `Vec` of such a type",
    note = "for a type that is `Deserialize`, write `#[arg(schema = Type)]` instead"
)]
pub trait Parsed {}

#[diagnostic::do_not_recommend]
impl<T: FromStr + Send + 'static> Parsed for T {}

#[diagnostic::on_unimplemented(
    message = "`schema` only describes a `{Self}`, and serde cannot decode one",
    label = "it must be `Deserialize + Send`, and own its data",
    note = "for a type that is `FromStr`, write `#[arg(from_str)]` instead"
)]
pub trait Decoded {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + Send + 'static> Decoded for T {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` has no schema to lend",
    label = "name a type that is `JsonSchema`, such as `String`"
)]
pub trait Describing {}

#[diagnostic::do_not_recommend]
impl<S: JsonSchema + ?Sized> Describing for S {}

// Each is the one place where an unfit type is reported.

pub fn require_parsed<T: Parsed>() {}

pub fn require_decoded<T: Decoded>() {}

pub fn require_describing<S: Describing + ?Sized>() {}

//! Describes and decodes one parameter.

use std::convert::Infallible;

use agent_text::doc;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::{DeserializeOwned, MapAccess};
use serde_json::Value;

use super::define::Outcome;
use super::returns::{Probe, never};
use crate::arguments::decodes;
use crate::arguments::flattened::FlatSlots;
use crate::arguments::slots::{Given, Slot, Slots, Twice};
use crate::schema::derived::schema_of;
use crate::schema::parameters::ParameterSpec;
use crate::tool::{Arguments, ToolError, ToolOutput};

#[diagnostic::on_unimplemented(
    message = "a model cannot send a `{Self}`",
    label = "a parameter must be `Deserialize + JsonSchema + Send`, and own its data",
    note = "add `#[derive(serde::Deserialize, schemars::JsonSchema)]` to the type",
    note = "for another crate's type, write `#[arg(schema = String)]` if it is `Deserialize`, or `#[arg(from_str)]` if it is `FromStr`",
    note = "if the host supplies this value, write `#[context] name: &Type`"
)]
pub trait Parameter: DeserializeOwned + JsonSchema + Send + 'static {}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned + JsonSchema + Send + 'static> Parameter for T {}

pub trait Described: Slot {
    fn describe(self, name: &'static str, binding: &'static str, doc: &str) -> ParameterSpec;

    /// For a parameter with a default, which `null` also asks for.
    fn or_null(self) -> impl Slot<Value = Option<Self::Value>>;

    /// The value of a default that was written as it is sent. The catalog has checked that it decodes.
    fn of_literal(self, literal: Value) -> Self::Value;
}

impl<T: Parameter> Described for Option<T> {
    fn describe(mut self, name: &'static str, binding: &'static str, doc: &str) -> ParameterSpec {
        let required = self.given_or_absent().is_none();
        ParameterSpec {
            binding,
            description: doc::of_value(doc),
            ..ParameterSpec::new(name, schema_of::<T>, decodes::<T>, required)
        }
    }

    #[inline]
    fn or_null(self) -> impl Slot<Value = Option<T>> {
        None
    }

    fn of_literal(self, literal: Value) -> T {
        serde_json::from_value(literal).expect("the default decoded when the catalog was built")
    }
}

impl<T: Parameter> Described for Twice<T> {
    fn describe(self, name: &'static str, binding: &'static str, doc: &str) -> ParameterSpec {
        ParameterSpec { tells_null_apart: true, ..self.0.describe(name, binding, doc) }
    }

    fn or_null(self) -> impl Slot<Value = Option<Option<Option<T>>>> {
        Given(self)
    }

    fn of_literal(self, literal: Value) -> Option<Option<T>> {
        Some(self.0.of_literal(literal))
    }
}

/// The one place where an unfit `T` is reported.
pub fn require_parameter<T: Parameter>() {}

/// Makes the variable of a parameter, by the method lookup that `returns` explains.
pub trait FitsTwice<T> {
    fn slot(&self) -> Twice<T> {
        Twice(None)
    }
}

impl<T: Parameter> FitsTwice<T> for &&Probe<Option<Option<T>>> {}

pub trait Fits<T> {
    #[inline]
    fn slot(&self) -> Option<T> {
        None
    }
}

impl<T: Parameter> Fits<T> for &Probe<T> {}

pub trait DoesNotFit<T> {
    fn slot(&self) -> Unfit<T> {
        never()
    }
}

impl<T> DoesNotFit<T> for Probe<T> {}

/// Asks nothing of `T`, so that a build which `require_parameter` has failed says no more about it.
pub struct Unfit<T>(Infallible, Probe<T>);

impl<T> Slot for Unfit<T> {
    type Value = T;

    fn decode<'de, M: MapAccess<'de>>(&mut self, _: &mut M) -> Result<(), M::Error> {
        match self.0 {}
    }

    fn given(&mut self) -> Option<T> {
        match self.0 {}
    }

    fn given_or_absent(&mut self) -> Option<T> {
        match self.0 {}
    }
}

impl<T> Described for Unfit<T> {
    fn describe(self, _: &'static str, _: &'static str, _: &str) -> ParameterSpec {
        match self.0 {}
    }

    fn or_null(self) -> impl Slot<Value = Option<T>> {
        never::<Unfit<Option<T>>>()
    }

    fn of_literal(self, _: Value) -> T {
        match self.0 {}
    }
}

#[inline]
pub fn fill(arguments: Arguments<'_>, mut slots: impl Slots) -> Result<(), ToolError> {
    Ok(arguments.0.fill(&mut slots)?)
}

pub fn fill_flattened(
    arguments: Arguments<'_>,
    mut slots: impl Slots,
    mut flat: impl FlatSlots,
) -> Result<(), ToolError> {
    Ok(arguments.0.fill_flattened(&mut slots, &mut flat)?)
}

#[cold]
pub fn missing(name: &str) -> Outcome {
    Err(ToolError::invalid_input(format!("The argument {name} is missing.")))
}

#[diagnostic::on_unimplemented(
    message = "a string is not a value of `{Self}`",
    label = "write a value of that type, without quotes"
)]
pub trait FromText {
    fn from_text(text: &'static str) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: From<&'static str>> FromText for T {
    fn from_text(text: &'static str) -> Self {
        text.into()
    }
}

pub fn from_text<T: FromText>(text: &'static str) -> T {
    T::from_text(text)
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` has no `Default`, so `default` alone says nothing",
    label = "write `default = ..`, or derive `Default` for the type"
)]
pub trait HasDefault: Default {}

#[diagnostic::do_not_recommend]
impl<T: Default> HasDefault for T {}

pub fn implied_default<T: HasDefault>() -> T {
    T::default()
}

/// A default or an example is published if its type can be serialised.
pub trait Shown<T> {
    fn shown(&self, value: &T) -> Option<Value>;
}

impl<T: Serialize> Shown<T> for &Probe<T> {
    fn shown(&self, value: &T) -> Option<Value> {
        json_of(value)
    }
}

pub trait NotShown<T> {
    fn shown(&self, _: &T) -> Option<Value> {
        None
    }
}

impl<T> NotShown<T> for Probe<T> {}

/// By way of text, which writes the `f32` 0.1 as 0.1. `None` for what JSON cannot hold, such as infinity.
pub(super) fn json_of(value: &impl Serialize) -> Option<Value> {
    ToolOutput::json(value).ok()?;
    serde_json::from_str(&serde_json::to_string(value).ok()?).ok()
}

impl ParameterSpec {
    /// For text that is no doc comment, and so is not cleaned like one.
    pub fn with_description(self, text: &str) -> Self {
        Self { description: text.to_owned(), ..self }
    }

    pub fn flattened(self) -> Self {
        Self { is_flattened: true, ..self }
    }

    pub fn with_literals(self) -> Self {
        Self { has_literals: true, ..self }
    }

    pub fn with_lent_schema(self) -> Self {
        Self { has_lent_schema: true, ..self }
    }

    pub fn with_default(self, make: fn() -> Option<Value>) -> Self {
        Self { required: false, default: make(), make_default: Some(make), ..self }
    }

    pub fn with_example(mut self, shown: Option<Value>) -> Self {
        self.examples.extend(shown);
        self
    }

    pub fn with_bound(mut self, keyword: &'static str, bound: Value) -> Self {
        self.range.push((keyword, bound));
        self
    }

    pub fn with_length(self, min: Option<usize>, max: Option<usize>) -> Self {
        Self { length: [min, max], ..self }
    }

    pub fn with_pattern(self, pattern: &'static str) -> Self {
        Self { pattern: Some(pattern), ..self }
    }
}

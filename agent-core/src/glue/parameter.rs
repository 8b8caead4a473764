//! Describes and decodes one parameter.

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::returns::{Probe, never};
use crate::arguments::decodes;
use crate::arguments::slots::{Decoder, tells_null_apart};
use crate::schema::derived::schema_of;
use crate::schema::parameters::ParameterSpec;
use crate::tool::ToolOutput;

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

/// All that is known of a parameter by its type. The functions that make one are the one place where an unfit type
/// is reported.
pub struct Described<T> {
    pub(super) spec: ParameterSpec,
    pub(super) decoder: Decoder<T>,
}

pub fn parameter<T: Parameter>() -> Described<T> {
    let decoder = Decoder::new();
    Described { spec: spec_of::<T>(decoder.absent().is_none()), decoder }
}

/// Its value is `None` where the default is asked for.
pub fn parameter_with_default<T: Parameter>() -> Described<Option<T>> {
    Described { spec: spec_of::<T>(false), decoder: Decoder::<T>::optional() }
}

pub fn flattened_parameter<T: Parameter>() -> Described<T> {
    let decoder = Decoder::flattened();
    Described {
        spec: ParameterSpec { is_flattened: true, ..spec_of::<T>(decoder.absent().is_none()) },
        decoder,
    }
}

fn spec_of<T: Parameter>(required: bool) -> ParameterSpec {
    let spec = ParameterSpec::new("", schema_of::<T>, decodes::<T>, required);
    ParameterSpec { tells_null_apart: tells_null_apart::<T>(), ..spec }
}

/// The same for the wrapper of another crate's type, by the method lookup that `returns` explains.
pub trait Fits<T: Parameter> {
    fn parameter(&self) -> Described<T> {
        parameter()
    }

    fn parameter_with_default(&self) -> Described<Option<T>> {
        parameter_with_default()
    }

    fn flattened_parameter(&self) -> Described<T> {
        flattened_parameter()
    }

    /// The value of a default that was written as it is sent. The catalog has checked that it decodes.
    fn of_literal(&self, literal: Value) -> T {
        serde_json::from_value(literal).expect("the default decoded when the catalog was built")
    }
}

impl<T: Parameter> Fits<T> for &Probe<T> {}

/// Asks nothing of `T`, so that a build which has failed for the type inside says no more about it.
pub trait DoesNotFit<T> {
    fn parameter(&self) -> Described<T> {
        never()
    }

    fn parameter_with_default(&self) -> Described<Option<T>> {
        never()
    }

    fn flattened_parameter(&self) -> Described<T> {
        never()
    }

    fn of_literal(&self, _: Value) -> T {
        never()
    }
}

impl<T> DoesNotFit<T> for Probe<T> {}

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
    pub fn set_description(&mut self, text: &str) {
        self.description = text.to_owned();
    }

    pub fn has_literals(&mut self) {
        self.has_literals = true;
    }

    pub fn has_lent_schema(&mut self) {
        self.has_lent_schema = true;
    }

    pub fn set_default(&mut self, make: fn() -> Option<Value>) {
        self.default = make();
        self.make_default = Some(make);
    }

    pub fn add_example(&mut self, shown: Option<Value>) {
        self.examples.extend(shown);
    }

    pub fn add_bound(&mut self, keyword: &'static str, bound: Value) {
        self.range.push((keyword, bound));
    }

    pub fn set_length(&mut self, min: Option<usize>, max: Option<usize>) {
        self.length = [min, max];
    }

    pub fn set_pattern(&mut self, pattern: &'static str) {
        self.pattern = Some(pattern);
    }
}

//! Turns whatever a tool returns into an outcome.
//!
//! A generic function sees only its bounds, so the choice is made in the expansion, by method
//! lookup: of the traits that apply, the one on the most references to a [`Probe`] wins.

use std::convert::Infallible;
use std::error::Error;
use std::fmt::{Debug, Display};
use std::marker::PhantomData;

use schemars::JsonSchema;
use serde::Serialize;

use super::define::Outcome;
use crate::schema::derived::{MakeSchema, schema_of};
use crate::tool::{ToolError, ToolOutput};

pub struct Probe<T>(PhantomData<fn() -> T>);

#[inline]
pub fn probe_type<T>() -> Probe<T> {
    Probe(PhantomData)
}

pub fn probe<T>(_: &T) -> Probe<T> {
    Probe(PhantomData)
}

/// Stands for an argument in a closure that is only there for its type.
pub fn never<T>() -> T {
    unreachable!("this closure is never called")
}

pub fn probe_return<T>(_: impl FnOnce() -> T) -> Probe<T> {
    Probe(PhantomData)
}

pub fn probe_awaited<F: Future>(_: impl FnOnce() -> F) -> Probe<F::Output> {
    Probe(PhantomData)
}

// First, with no bounds, so that a `Result` that cannot be converted is not sent as `{"Err": ..}`.

pub trait IsResult<T, E> {
    fn split(&self, returned: Result<T, E>) -> Result<T, E> {
        returned
    }

    fn success(&self) -> Probe<T> {
        Probe(PhantomData)
    }
}

impl<T, E> IsResult<T, E> for &Probe<Result<T, E>> {}

pub trait IsPlain<T> {
    fn split(&self, returned: T) -> Result<T, Infallible> {
        Ok(returned)
    }

    fn success(&self) -> Probe<T> {
        Probe(PhantomData)
    }
}

impl<T> IsPlain<T> for Probe<T> {}

// The value.

pub trait HasSchema {
    fn schema(&self) -> Option<MakeSchema>;
}

impl<T: JsonSchema> HasSchema for &Probe<T> {
    fn schema(&self) -> Option<MakeSchema> {
        Some(schema_of::<T>)
    }
}

pub trait HasNoSchema {
    fn schema(&self) -> Option<MakeSchema> {
        None
    }
}

impl<T> HasNoSchema for Probe<T> {}

pub trait IsOutput<T: Into<ToolOutput>> {
    fn output(&self, value: T) -> Outcome {
        Ok(value.into())
    }
}

impl<T: Into<ToolOutput>> IsOutput<T> for &Probe<T> {}

/// A value that can hold neither a file nor a NaN, and so need not pay for the search for them.
pub trait Scalar: Serialize {}

macro_rules! scalars {
    ($($kind:ty)*) => {$(impl Scalar for $kind {})*};
}

scalars!(bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

pub trait IsScalar<T: Scalar> {
    #[inline]
    fn output(&self, value: T) -> Outcome {
        // A run keeps every result, and `to_string` would give each 128 bytes.
        let mut json = Vec::with_capacity(24);
        serde_json::to_writer(&mut json, &value).map_err(ToolError::internal)?;
        String::from_utf8(json).map(ToolOutput::of_scalar).map_err(ToolError::internal)
    }
}

impl<T: Scalar> IsScalar<T> for &Probe<T> {}

#[diagnostic::on_unimplemented(
    message = "a tool cannot return a `{Self}`",
    label = "a result must be `Serialize`, or a `Result` of something that is",
    note = "add `#[derive(serde::Serialize)]` to the type"
)]
pub trait Returnable: Serialize {}

#[diagnostic::do_not_recommend]
impl<T: Serialize> Returnable for T {}

pub trait IsJson {
    fn output(&self, value: impl Returnable) -> Outcome {
        ToolOutput::json(&value)
    }
}

impl<T> IsJson for Probe<T> {}

// The error.

type AnyError = dyn Error + Send + Sync + 'static;

pub trait IsToolError<E: Into<ToolError>> {
    fn error(&self, error: E) -> ToolError {
        error.into()
    }
}

impl<E: Into<ToolError>> IsToolError<E> for &&&&&Probe<E> {}

/// `anyhow::Error` and `Box<dyn Error + Send + Sync>`. Boxing the first would hide its chain.
pub trait IsCatchAll<E: AsRef<AnyError> + Into<Box<AnyError>>> {
    fn error(&self, error: E) -> ToolError {
        tool_error_in(error.as_ref()).unwrap_or_else(|| ToolError::internal(error))
    }
}

impl<E: AsRef<AnyError> + Into<Box<AnyError>>> IsCatchAll<E> for &&&&Probe<E> {}

pub trait IsForeign<E: Into<Box<AnyError>>> {
    fn error(&self, error: E) -> ToolError {
        ToolError::internal(error)
    }
}

impl<E: Into<Box<AnyError>>> IsForeign<E> for &&&Probe<E> {}

/// `Box<dyn Error>`, which cannot leave its thread, so only its text does.
pub trait IsUnsendable<E: Into<Box<dyn Error>>> {
    fn error(&self, error: E) -> ToolError {
        let error = error.into();
        tool_error_in(&*error).unwrap_or_else(|| ToolError::internal(ToolError::chain_of(&*error)))
    }
}

impl<E: Into<Box<dyn Error>>> IsUnsendable<E> for &&Probe<E> {}

pub trait IsText<E: Display> {
    fn error(&self, error: E) -> ToolError {
        ToolError::internal(error.to_string())
    }
}

impl<E: Display> IsText<E> for &Probe<E> {}

#[diagnostic::on_unimplemented(
    message = "a tool cannot fail with a `{Self}`",
    label = "an error must be `Debug` at least, so that it can be logged",
    note = "to tell the model about it, implement `From<{Self}> for ToolError`, or write `#[tool(map_err = function)]`"
)]
pub trait Loggable: Debug {}

#[diagnostic::do_not_recommend]
impl<E: Debug> Loggable for E {}

pub trait IsOpaque {
    fn error(&self, error: impl Loggable) -> ToolError {
        ToolError::internal(format!("{error:?}"))
    }
}

impl<E> IsOpaque for Probe<E> {}

fn tool_error_in(error: &(dyn Error + 'static)) -> Option<ToolError> {
    std::iter::successors(Some(error), |error| (*error).source())
        .find_map(|error| error.downcast_ref().cloned().or_else(|| ToolError::within_io_error(error)))
}

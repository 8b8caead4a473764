//! `map_err`, by the method lookup that `returns` explains.

use std::marker::PhantomData;

use crate::tool::ToolError;

#[diagnostic::on_unimplemented(
    message = "this `map_err` cannot turn the tool's error, `{E}`, into a `ToolError`",
    label = "it has to be a `fn({E}) -> ToolError`",
    note = "a method with another error than the rest of its block needs a `map_err` of its own"
)]
pub trait Maps<E> {
    fn map(&self, error: E) -> ToolError;
}

#[diagnostic::do_not_recommend]
impl<E, Mapped: Into<ToolError>, F: Fn(E) -> Mapped> Maps<E> for F {
    fn map(&self, error: E) -> ToolError {
        self(error).into()
    }
}

pub fn map_err<E>(error: E, function: impl Maps<E>) -> ToolError {
    function.map(error)
}

/// For a closure, whose parameter gets its type only from a bound like this one.
pub fn map_err_inline<E, Mapped: Into<ToolError>>(error: E, closure: impl FnOnce(E) -> Mapped) -> ToolError {
    closure(error).into()
}

/// A block's function, which a method that cannot fail or that has a public error does not need.
pub struct Mapping<E, F>(PhantomData<fn(E, F)>);

pub fn mapping<E, F>(_: &E, _: &F) -> Mapping<E, F> {
    Mapping(PhantomData)
}

/// A generic function would take it too, and could publish a hidden error. The bound is what tells
/// the compiler that function's type.
pub trait KeepsToolError<F: Maps<ToolError>> {
    fn mapped(&self, error: ToolError, _: F) -> ToolError {
        error
    }
}

impl<F: Maps<ToolError>> KeepsToolError<F> for &&&Mapping<ToolError, F> {}

pub trait TakesError<E, F: Maps<E>> {
    fn mapped(&self, error: E, function: F) -> ToolError {
        function.map(error)
    }
}

impl<E, F: Maps<E>> TakesError<E, F> for &&Mapping<E, F> {}

pub trait NeedsNone<E, F> {
    fn mapped(&self, error: E, _: F) -> ToolError;
}

impl<E: Into<ToolError>, F> NeedsNone<E, F> for &Mapping<E, F> {
    fn mapped(&self, error: E, _: F) -> ToolError {
        error.into()
    }
}

pub trait TakesAnother {
    fn mapped<E>(&self, error: E, function: impl Maps<E>) -> ToolError {
        function.map(error)
    }
}

impl<E, F> TakesAnother for Mapping<E, F> {}

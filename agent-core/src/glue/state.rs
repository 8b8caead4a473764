//! Matches the state that `tools!` is given with what the chosen methods need of it.

use std::marker::PhantomData;
use std::sync::Arc;

use super::layout::{MakeMethod, Node, Selection};
use crate::tool::Shared;
use crate::tool::state::Handle;

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not state for the tools of `{T}`",
    label = "expected `{T}`, `Arc<{T}>` or `Shared<{T}>`",
    note = "a catalog owns its state: to keep using the value, give it a clone of a `Shared` or an `Arc`"
)]
pub trait State<T: ?Sized> {
    type Holder;

    fn into_handle(self, writes: bool) -> Handle<T>;
}

pub struct ByValue;
pub struct InArc;
pub struct InShared;

#[diagnostic::do_not_recommend]
impl<T> State<T> for T {
    type Holder = ByValue;

    fn into_handle(self, writes: bool) -> Handle<T> {
        if writes { Handle::Locked(Shared::new(self)) } else { Handle::Plain(Arc::new(self)) }
    }
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> State<T> for Arc<T> {
    type Holder = InArc;

    fn into_handle(self, _: bool) -> Handle<T> {
        Handle::Plain(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> State<T> for Shared<T> {
    type Holder = InShared;

    fn into_handle(self, _: bool) -> Handle<T> {
        Handle::Locked(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> State<T> for Box<T> {
    type Holder = ByValue;

    fn into_handle(self, writes: bool) -> Handle<T> {
        if writes { Handle::Boxed(Shared::new(self)) } else { Handle::Plain(self.into()) }
    }
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized> State<T> for Shared<Box<T>> {
    type Holder = InShared;

    fn into_handle(self, _: bool) -> Handle<T> {
        Handle::Boxed(self)
    }
}

#[diagnostic::on_unimplemented(
    message = "a tool of `{T}` takes `&mut self`, which an `Arc` cannot give",
    label = "use a `Shared` here instead of an `Arc`",
    note = "or choose only the methods that read: `{T}::{{method}} = state`"
)]
pub trait AllowsWrites<T: ?Sized, Writes> {}

#[diagnostic::on_unimplemented(
    message = "a tool of `{T}` takes `self: Arc<Self>`, which a `Shared` cannot give",
    label = "use an `Arc` here instead of a `Shared`"
)]
pub trait AllowsArc<T: ?Sized, Owns> {}

impl<T: ?Sized, Writes> AllowsWrites<T, Writes> for ByValue {}
impl<T: ?Sized, Writes> AllowsWrites<T, Writes> for InShared {}
#[diagnostic::do_not_recommend]
impl<T: ?Sized> AllowsWrites<T, No> for InArc {}
impl<T: ?Sized, Owns> AllowsArc<T, Owns> for ByValue {}
impl<T: ?Sized, Owns> AllowsArc<T, Owns> for InArc {}
#[diagnostic::do_not_recommend]
impl<T: ?Sized> AllowsArc<T, No> for InShared {}

pub struct No;
pub struct Yes;

/// `|` on types, since a signature cannot compute with constant parameters.
pub trait Or<const OTHER: bool> {
    type Either;
}

impl<const OTHER: bool> Or<OTHER> for Yes {
    type Either = Yes;
}

impl Or<true> for No {
    type Either = Yes;
}

impl Or<false> for No {
    type Either = No;
}

/// The tools chosen from one state. Its type says whether any takes `&mut self` or `Arc<Self>`.
pub struct Chosen<T: ?Sized, Writes, Owns> {
    pub(super) selections: Vec<(Node, Option<MakeMethod<T>>)>,
    pub(super) writes: bool,
    needs: PhantomData<(Writes, Owns)>,
}

impl<T: ?Sized> Chosen<T, No, No> {
    pub const NOTHING: Self = Self { selections: Vec::new(), writes: false, needs: PhantomData };
}

impl<T: ?Sized, Writes, Owns> Chosen<T, Writes, Owns> {
    pub fn and<const WRITES: bool, const OWNS: bool>(
        mut self,
        selection: Selection<T, WRITES, OWNS>,
    ) -> Chosen<T, Writes::Either, Owns::Either>
    where
        Writes: Or<WRITES>,
        Owns: Or<OWNS>,
    {
        self.selections.push((selection.node, selection.make));
        Chosen { selections: self.selections, writes: self.writes | WRITES, needs: PhantomData }
    }
}

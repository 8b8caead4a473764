//! Finds the value of a `#[context]` parameter.

use std::sync::Arc;

use super::Definition;
use crate::BoxFuture;
use crate::tool::state::{Handle, Writing};
use crate::tool::{Need, Shared, ToolContext, ToolError};

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a `#[context]` value",
    label = "it must be `Sized + Send + Sync + 'static`",
    note = "wrap it in a struct of your own, with a `Mutex` if it is not `Sync`",
    note = "a trait object needs `trait Name: Send + Sync`"
)]
pub trait Trusted {
    fn supplied() -> Supplied<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: Send + Sync + 'static> Trusted for T {
    fn supplied() -> Supplied<T> {
        Supplied { need: Need::of::<T>(), shared_need: Need::of::<Shared<T>>(), find: ToolContext::get, lock }
    }
}

type Locking<'a, T> = BoxFuture<'a, Result<Option<Box<dyn Lent<T>>>, ToolError>>;

/// It asks nothing of `T`, so that a build which `trusted` has failed says no more about that.
pub struct Supplied<T: ?Sized> {
    need: Need,
    shared_need: Need,
    find: fn(&ToolContext) -> Option<&T>,
    lock: fn(&ToolContext) -> Locking<'_, T>,
}

pub fn trusted<T: Trusted + ?Sized>() -> Supplied<T> {
    T::supplied()
}

impl<T: ?Sized> Supplied<T> {
    /// For a `&mut T`, which the host supplies as a `Shared<T>`.
    pub fn shared(self) -> Self {
        Self { need: self.shared_need, ..self }
    }

    pub fn declare(self, definition: &mut Definition) {
        definition.spec.needs.push(self.need);
    }

    /// For a value that `allow_if` takes.
    pub fn declare_for_offer(self, definition: &mut Definition) {
        definition.needs_for_offer.push(self.need);
    }

    pub fn find(self, ctx: &ToolContext) -> Option<&T> {
        (self.find)(ctx)
    }

    pub fn lock(self, ctx: &ToolContext) -> Locking<'_, T> {
        (self.lock)(ctx)
    }

    /// For an `Option` of a reference to an `R`. A host that has supplied it in another holder did not mean `None`.
    pub fn optional<R: ?Sized + 'static, V>(
        self,
        found: Option<V>,
        ctx: &ToolContext,
        tool: &str,
    ) -> Result<Option<V>, ToolError> {
        let holders = [
            Need::of::<R>(),
            Need::of::<Arc<R>>(),
            Need::of::<Box<R>>(),
            Need::of::<Shared<R>>(),
            Need::of::<Shared<Box<R>>>(),
        ];
        match holders.into_iter().find(|holder| found.is_none() && ctx.scope().values.meet(*holder)) {
            Some(supplied) => Err(ToolError::hidden(self.need.mistaken_for(supplied, tool))),
            None => Ok(found),
        }
    }

    pub fn require<V>(self, found: Option<V>, tool: &str) -> Result<V, ToolError> {
        found.ok_or_else(|| ToolError::hidden(self.need.unmet_for(tool)))
    }
}

fn lock<T: Send + Sync + 'static>(ctx: &ToolContext) -> Locking<'_, T> {
    Box::pin(async move {
        let Some(shared) = ctx.get::<Shared<T>>() else { return Ok(None) };
        Ok(Some(Box::new(Handle::Locked(shared.clone()).write(ctx).await?) as Box<dyn Lent<T>>))
    })
}

/// A locked value.
pub trait Lent<T: ?Sized>: Send + Sync {
    /// `is_open` says that a body has it, and would leave it half written if it stopped midway.
    fn lend(&mut self, is_open: bool) -> &mut T;
}

impl<T: Send + Sync> Lent<T> for Writing<T> {
    fn lend(&mut self, is_open: bool) -> &mut T {
        self.marked(is_open)
    }
}

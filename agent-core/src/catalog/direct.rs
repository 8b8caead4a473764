//! A call that the host makes itself.

use std::fmt;
use std::sync::Arc;

use super::{Caller, Catalog, Guard, Link};
use crate::hook::CallHooks;
use crate::id::Id;
use crate::tool::{
    Approver, Cancel, Decision, Order, Outcome, PendingCall, Progress, Scope, ToolError, ToolOutput, Values,
};
use crate::{BoxFuture, blocking};

/// A call from [`Catalog::call`]. Add what it needs, then await it.
///
/// # Errors
///
/// Awaiting a call gives the tool's own [`ToolError`], or one of these [kinds](crate::tool::ToolErrorKind):
///
/// - `NotFound` if the catalog has no such tool, or does not offer it to this caller.
/// - `InvalidInput` if the arguments are too long, are not JSON or break the schema.
/// - `Forbidden` if a hook or a person denied the call, or it needs approval and there is nobody to ask.
/// - `NotAvailable` if the tool stayed busy until its timeout, its state is out of service, it is external,
///   or the tool that it comes `after` has not succeeded in the [order](Self::in_order).
/// - `Timeout` or `Cancelled` if the call ran out of time or was cancelled. Where it may have taken effect,
///   the kind is `Interrupted`.
/// - `Internal` if the tool panicked, returned an error that is hidden from the model, or lacks a
///   `#[context]` value.
#[must_use = "a call does nothing until it is awaited"]
pub struct Call<'a> {
    catalog: &'a Catalog,
    name: &'a str,
    arguments: &'a str,
    scope: Option<Arc<Scope>>,
}

impl<'a> Call<'a> {
    #[inline]
    pub(super) fn new(catalog: &'a Catalog, name: &'a str, arguments: &'a str) -> Self {
        Self { catalog, name, arguments, scope: None }
    }

    /// Supplies the `#[context]` value of type `T`.
    pub fn with<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.scope().values.insert(value);
        self
    }

    /// Supplies several `#[context]` values.
    pub fn with_values(mut self, values: &Values) -> Self {
        self.scope().values.extend(values);
        self
    }

    /// Says whose the call is, for [`ToolContext::owner`](crate::ToolContext::owner) and for hooks.
    pub fn owned_by(mut self, owner: impl Into<String>) -> Self {
        self.scope().values.set_owner(Some(owner.into()));
        self
    }

    /// Says whom to ask if the call needs approval. Without it, such a call is `forbidden`.
    pub fn approve<F, Fut>(mut self, ask: F) -> Self
    where
        F: Fn(PendingCall) -> Fut + Send + Sync + 'static,
        Fut: Future<Output: Into<Decision>> + Send + 'static,
    {
        self.scope().approver = Some(Approver::new(ask));
        self
    }

    /// Enforces `after`: the call is refused unless `order` has seen the earlier tool succeed, and so are the
    /// calls that it leads to. A server keeps one for each of its callers.
    pub fn in_order(mut self, order: &Order) -> Self {
        self.scope().order = Some(order.clone());
        self
    }

    /// Receives what the tool reports through [`ToolContext::progress`](crate::ToolContext::progress).
    pub fn on_progress(mut self, receive: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.scope().progress = Some(Arc::new(move |_, progress| receive(progress)));
        self
    }

    /// Stops the call when `cancel` is thrown. Dropping the call stops it too, but gives no result.
    pub fn cancel_on(mut self, cancel: &Cancel) -> Self {
        self.scope().cancel = Some(cancel.clone());
        self
    }

    /// Blocks this thread until the call ends, for programs and tests without an async runtime.
    ///
    /// # Errors
    ///
    /// The same as awaiting the [`Call`]. Also `Internal` if no runtime could be started.
    pub fn wait(self) -> Result<ToolOutput, ToolError> {
        blocking::wait(blocking::runtime().map_err(ToolError::hidden)?, self.into_future())
    }

    fn scope(&mut self) -> &mut Scope {
        Arc::make_mut(self.scope.get_or_insert_default())
    }
}

impl<'a> IntoFuture for Call<'a> {
    type Output = Result<ToolOutput, ToolError>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let Self { catalog, name, arguments, scope } = self;
        Box::pin(async move {
            match catalog.entry(name) {
                Some(entry)
                    if entry.is_plain()
                        && entry.restriction.is_none()
                        && scope.as_ref().is_none_or(|scope| scope.order.is_none()) =>
                {
                    entry.call_plain(arguments, &Caller::new(scope, Id::random())).await
                }
                // Boxed so that the plain calls, which are most, have a small future.
                _ => Box::pin(supervised(catalog, name, arguments, scope.unwrap_or_default())).await,
            }
        })
    }
}

async fn supervised(catalog: &Catalog, name: &str, arguments: &str, scope: Arc<Scope>) -> Outcome {
    let outer = CallHooks::default();
    let caller = Caller::new(Some(scope.clone()), Id::random());
    let entry = catalog.find(name, &outer, &caller.scope).await?;
    if entry.is_plain() {
        return scope.in_order(&entry.spec, entry.call_plain(arguments, &caller)).await;
    }
    let mut link = Link::new(entry, &outer, None);
    // Nothing has been read or typed, so only the calls that this one leads to can be asked about.
    link.guard = catalog.is_guarded().then(Guard::default);
    let link = Arc::new(link);
    let call = async { Box::pin(entry.call_in_process(arguments, &caller, &link)).await.0 };
    scope.in_order(&entry.spec, call).await
}

impl fmt::Debug for Call<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call").field("name", &self.name).finish_non_exhaustive()
    }
}

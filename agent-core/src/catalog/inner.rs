//! Calls that one tool makes of others.

use std::pin::pin;
use std::sync::Arc;

use futures_util::future::{Either, select};

use super::{Caller, Catalog, Entry, Link};
use crate::hook::CallHooks;
use crate::id::Id;
use crate::tool::{Decided, Outcome, ToolContext, ToolError, ToolOutput, ToolSpec};

/// A call that a tool has asked for, of a tool that it is offered.
pub(crate) struct InnerCall<'a> {
    pub(crate) outer: &'a ToolContext,
    pub(crate) entry: &'a Arc<Entry>,
    pub(crate) arguments: &'a str,
    key: Id,
}

impl InnerCall<'_> {
    /// Gives the outcome, and what a person decided if one was asked.
    pub(crate) async fn make(&self, id: &str) -> (Outcome, Option<Decided>) {
        let link = match self.outer.link() {
            Some(outer) => {
                let link = outer.inner(self.entry);
                // A wrapper passes on the call that has just been allowed, and nobody is asked about it again.
                *link.cleared() = outer.cleared().take_if(|_| outer.entry.wraps(self.entry));
                if link.is_passed_on {
                    outer.pass_on();
                }
                link
            }
            None => Link::new(self.entry, &CallHooks::default(), None),
        };
        let caller = Caller { call_id: Some(id.into()), ..Caller::new(self.outer.scope.clone(), self.key) };
        let link = Arc::new(link);
        let made = self.entry.call_in_process(self.arguments, &caller, &link).await;
        if let Some((outer, inner)) =
            self.outer.link().and_then(|it| it.guard.as_ref()).zip(link.guard.as_ref())
        {
            outer.own().add(&inner.own());
        }
        made
    }
}

impl ToolSpec {
    /// Declares that the tool calls those of `catalog` through [`ToolContext::call`]. It then needs
    /// their `#[context]` values, and gets a share of its run's calls.
    #[must_use]
    pub fn calling(mut self, catalog: &Catalog) -> Self {
        self.callees.push(Arc::new(catalog.clone()));
        self
    }
}

impl ToolContext {
    /// Calls another tool on behalf of this call, with its hooks, trusted values, cancellation and
    /// approver. In a run the events, limits and `after` apply too, and this tool's spec has to be
    /// [`calling`](ToolSpec::calling). Such a call never suspends a run: without a callback to approve
    /// it, it is `forbidden`. The nth call of every attempt has the same idempotency key.
    ///
    /// # Errors
    ///
    /// The same as a [direct call](crate::catalog::Call#errors), and also:
    ///
    /// - `Cancelled` if this call or its run has been stopped, or the run has used all its tool calls.
    /// - `Interrupted` if this call is cancelled while the other is under way.
    /// - `Internal` in a run, if this tool's spec is not `calling` a catalog.
    pub async fn call(
        &self,
        catalog: &Catalog,
        name: &str,
        arguments: &str,
    ) -> Result<ToolOutput, ToolError> {
        let link = self.link();
        // Before any wait, which could change the order of the calls from one attempt to the next.
        let number = self.count_inner_calls(1);
        let no_hooks = CallHooks::default();
        let entry = catalog.find(name, link.map_or(&no_hooks, |link| &link.hooks), &self.scope).await?;
        if self.is_cancelled() || link.is_some_and(|link| link.stopped().is_some()) {
            return Err(ToolError::never_ran());
        }
        let call = InnerCall { outer: self, entry, arguments, key: self.key.nested().derive(number) };
        let made = async {
            match (link.and_then(|link| link.run.as_ref()), self.run_id()) {
                (Some(run), _) => run.call_inner(call).await,
                (None, Some(_)) => {
                    Err(ToolError::hidden("a tool that calls others needs `ToolSpec::calling`"))
                }
                (None, None) => {
                    let id = format!("{}/{number}", self.call_id().unwrap_or("call"));
                    self.scope().in_order(&entry.spec, async { Box::pin(call.make(&id)).await.0 }).await
                }
            }
        };
        match select(pin!(made), pin!(self.cancelled())).await {
            Either::Left((outcome, _)) => outcome,
            Either::Right(_) => Err(ToolError::lost()),
        }
    }
}

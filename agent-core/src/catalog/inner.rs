//! Calls that one tool makes of others.

use std::pin::pin;
use std::sync::Arc;

use futures_util::future::{Either, select};

use super::{Caller, Catalog, Entry};
use crate::BoxFuture;
use crate::id::Id;
use crate::tool::{Role, ToolContext, ToolError, ToolOutput, ToolSpec};

/// A run's own way to make such a call. It is among the trusted values of the tool that may use it.
pub(crate) trait Relay: Send + Sync {
    fn call<'a>(
        &'a self,
        entry: &'a Entry,
        arguments: &'a str,
    ) -> BoxFuture<'a, Result<ToolOutput, ToolError>>;
}

impl ToolSpec {
    /// Declares that the tool calls those of `catalog` through [`ToolContext::call`]. It then needs
    /// their `#[context]` values, and gets a share of its run's calls.
    #[must_use]
    pub fn calling(mut self, catalog: &Catalog) -> Self {
        self.needs.extend(catalog.specs().flat_map(|spec| &spec.needs));
        self.role = Role::Caller;
        self
    }
}

impl ToolContext {
    /// Calls another tool on behalf of this call, with its trusted values, cancellation and approver.
    /// In a run the hooks, events, limits and `after` apply too, and this tool's spec has to be
    /// [`calling`](ToolSpec::calling). Such a call never suspends a run: without a callback to approve
    /// it, it is `forbidden`.
    pub async fn call(
        &self,
        catalog: &Catalog,
        name: &str,
        arguments: &str,
    ) -> Result<ToolOutput, ToolError> {
        let entry = catalog.find(name)?;
        let call = async {
            match (self.get::<Arc<dyn Relay>>(), self.run_id()) {
                (Some(relay), _) => relay.call(entry, arguments).await,
                (None, Some(_)) => {
                    Err(ToolError::hidden("a tool that calls others needs `ToolSpec::calling`"))
                }
                (None, None) => {
                    let (scope, key) = (self.scope.clone(), Id::random());
                    entry
                        .call(
                            arguments,
                            &Caller { scope, call_id: None, key, interceptor: None, decision: None },
                        )
                        .await
                }
            }
        };
        if self.is_cancelled() {
            return Err(ToolError::never_ran());
        }
        match select(pin!(call), pin!(self.cancelled())).await {
            Either::Left((outcome, _)) => outcome,
            Either::Right(_) => Err(ToolError::lost()),
        }
    }
}

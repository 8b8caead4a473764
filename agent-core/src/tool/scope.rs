//! What the host supplies to the calls of one run, or to one direct call.

use std::pin::pin;
use std::sync::{Arc, LazyLock};

use futures_util::future::{Either, select};

use super::{Approver, Cancel, Order, Progress, RunFolder, Values};

/// Receives the id of a call and its progress.
pub(crate) type ProgressSink = Arc<dyn Fn(&str, Progress) + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Scope {
    pub(crate) run_id: Option<String>,
    pub(crate) folder: Option<Arc<RunFolder>>,
    pub(crate) cancel: Option<Cancel>,
    pub(crate) approver: Option<Approver>,
    pub(crate) progress: Option<ProgressSink>,
    pub(crate) order: Option<Order>,
    pub(crate) values: Values,
}

impl Scope {
    /// A call that is given nothing has no scope, which spares it an allocation.
    pub(crate) fn or_empty(scope: Option<&Self>) -> &Self {
        static EMPTY: LazyLock<Scope> = LazyLock::new(Scope::default);
        scope.unwrap_or_else(|| &EMPTY)
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancel.as_ref().is_some_and(Cancel::is_cancelled)
    }

    pub(crate) async fn cancelled(&self) {
        match &self.cancel {
            Some(cancel) => cancel.cancelled().await,
            None => std::future::pending().await,
        }
    }

    /// The outcome of `work`, unless the scope is cancelled first. Cancellation wins a tie.
    pub(crate) async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        match select(pin!(self.cancelled()), pin!(work)).await {
            Either::Left(_) => None,
            Either::Right((outcome, _)) => Some(outcome),
        }
    }
}

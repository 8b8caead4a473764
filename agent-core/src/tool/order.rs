//! `after`, for a caller that has no conversation.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::{Outcome, Scope, ToolError, ToolSpec};

/// The tools with which one caller has succeeded, for [`Call::in_order`](crate::catalog::Call::in_order).
/// Clones are the same record.
#[derive(Clone, Debug, Default)]
pub struct Order(Arc<Mutex<BTreeSet<String>>>);

impl Order {
    fn succeeded(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Scope {
    /// Makes a call, unless this scope has an order in which its tool is still locked.
    pub(crate) async fn in_order(&self, spec: &ToolSpec, call: impl Future<Output = Outcome>) -> Outcome {
        let Some(order) = &self.order else { return call.await };
        if let Some(after) = spec.after().filter(|after| !order.succeeded().contains(*after)) {
            return Err(ToolError::locked(after));
        }
        let output = call.await?;
        order.succeeded().insert(spec.name.clone());
        Ok(output)
    }
}

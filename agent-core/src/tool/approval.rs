//! Asking the host about a call.

use std::sync::Arc;

use crate::BoxFuture;

/// A call whose arguments are valid, and whose body has not run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PendingCall {
    /// The model's id for the call. Empty for a direct call.
    pub id: String,
    /// The tool's name in the catalog.
    pub name: String,
    /// The JSON text that the body will receive: coerced, and with its defaults filled in.
    pub arguments: String,
}

/// The host's answer to a request for approval. `true` and `false` convert to it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    /// Run this one call, once.
    Approve,
    /// Do not run it, and tell the model this reason.
    Deny(String),
}

impl From<bool> for Decision {
    fn from(approved: bool) -> Self {
        if approved { Self::Approve } else { Self::Deny(String::new()) }
    }
}

#[derive(Clone)]
pub(crate) struct Approver(Arc<dyn Fn(PendingCall) -> BoxFuture<'static, Decision> + Send + Sync>);

impl Approver {
    pub(crate) fn new<F, Fut>(ask: F) -> Self
    where
        F: Fn(PendingCall) -> Fut + Send + Sync + 'static,
        Fut: Future<Output: Into<Decision>> + Send + 'static,
    {
        Self(Arc::new(move |call| {
            let answer = ask(call);
            Box::pin(async move { answer.await.into() })
        }))
    }

    pub(crate) async fn ask(&self, call: PendingCall) -> Decision {
        self.0(call).await
    }
}

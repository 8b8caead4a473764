//! Asking the host about a call.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ToolError;
use crate::BoxFuture;

/// A call whose arguments are valid, and whose body has not run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PendingCall {
    /// The model's id for the call. Empty for a direct call.
    pub id: String,
    /// The tool's name in the catalog.
    pub name: String,
    /// The JSON text that the body will receive: coerced, and with its defaults filled in.
    pub arguments: String,
}

/// The host's answer about one call. `true` and `false` convert to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    pub(crate) verdict: Verdict,
    by: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verdict {
    Approve,
    Edit(String),
    Deny(String),
}

impl Decision {
    /// Runs this one call, once.
    pub fn approve() -> Self {
        Self { verdict: Verdict::Approve, by: None }
    }

    /// Runs the call with these arguments instead. They are validated like the model's.
    pub fn edit(arguments: impl Into<String>) -> Self {
        Self { verdict: Verdict::Edit(arguments.into()), by: None }
    }

    /// Does not run the call, and tells the model `reason`.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self { verdict: Verdict::Deny(reason.into()), by: None }
    }

    /// Names who decided, for the record.
    #[must_use]
    pub fn by(self, person: impl Into<String>) -> Self {
        Self { by: Some(person.into()), ..self }
    }

    /// Whether the call may run, as it was or as edited.
    pub fn is_approval(&self) -> bool {
        matches!(self.verdict, Verdict::Approve | Verdict::Edit(_))
    }

    /// Who decided, if that was said.
    pub fn decided_by(&self) -> Option<&str> {
        self.by.as_deref()
    }
}

impl From<bool> for Decision {
    fn from(approved: bool) -> Self {
        if approved { Self::approve() } else { Self::deny("") }
    }
}

impl ToolError {
    pub(crate) fn denied(reason: &str) -> Self {
        Self::forbidden(format!("The call was denied, and did not run. {reason}").trim_end())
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

//! Asking the host about a call.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::{Role, ToolError, ToolSpec};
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
    /// Whether this is `ask_user`, which takes a [`Decision::answer`] rather than an approval.
    pub is_question: bool,
    /// When the request is denied if nobody has decided.
    pub expires_at: Option<SystemTime>,
}

impl PendingCall {
    pub(crate) fn new(id: String, spec: &ToolSpec, arguments: &str) -> Self {
        let (name, arguments) = (spec.name.clone(), arguments.to_owned());
        Self { id, name, arguments, is_question: spec.role == Role::Question, expires_at: None }
    }

    /// Expires after `time` from now, unless it does so sooner.
    pub(crate) fn within(self, time: Option<Duration>) -> Self {
        let deadline = time.and_then(|time| SystemTime::now().checked_add(time));
        Self { expires_at: self.expires_at.into_iter().chain(deadline).min(), ..self }
    }

    pub(crate) fn has_expired(&self, now: SystemTime) -> bool {
        self.expires_at.is_some_and(|deadline| now >= deadline)
    }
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
    Answer(String),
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

    /// Answers a question from `ask_user`. For any other call it is a denial.
    pub fn answer(text: impl Into<String>) -> Self {
        Self { verdict: Verdict::Answer(text.into()), by: None }
    }

    pub(crate) fn expired() -> Self {
        Self::deny("The request expired before anyone decided.")
    }

    /// Why this is the wrong kind of decision for `call`, if it is.
    pub(crate) fn misfit(&self, call: &PendingCall) -> Option<String> {
        match (&self.verdict, call.is_question) {
            (Verdict::Answer(_), false) => {
                Some(format!("{:?} is not a question: approve or deny it", call.id))
            }
            (Verdict::Approve | Verdict::Edit(_), true) => {
                Some(format!("{:?} is a question: answer or deny it", call.id))
            }
            _ => None,
        }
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

    /// The arguments that were approved in place of the model's, if the call was edited.
    pub fn edited_arguments(&self) -> Option<&str> {
        let Verdict::Edit(arguments) = &self.verdict else { return None };
        Some(arguments)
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
        match call.expires_at.map(|deadline| deadline.duration_since(SystemTime::now()).unwrap_or_default()) {
            Some(left) => {
                tokio::time::timeout(left, self.0(call)).await.unwrap_or_else(|_| Decision::expired())
            }
            None => self.0(call).await,
        }
    }
}

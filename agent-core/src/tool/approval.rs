//! Asking the host about a call.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::{Form, PersonTool, ToolError, ToolSpec};
use crate::BoxFuture;
use crate::version::is_default;

/// A call whose arguments are valid, and whose body has not run or waits for a [`Form`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PendingCall {
    /// The model's id for the call. Empty for a direct call.
    pub id: String,
    /// The tool's name in the catalog.
    pub name: String,
    /// The JSON text that the body will receive: coerced, and with its defaults filled in.
    pub arguments: String,
    /// Whether this is `ask_user` or a form with fields, which takes a [`Decision::answer`] rather than an approval.
    pub is_question: bool,
    /// When the request is denied if nobody has decided.
    pub expires_at: Option<SystemTime>,
    /// Why a hook or the guard asks about the call, if one does. Each reason has its own line, as has the
    /// tool's [caution](ToolSpec::with_caution).
    #[serde(default, skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// What the tool's `preview` says that the call would do.
    #[serde(default, skip_serializing_if = "is_default")]
    pub preview: Option<String>,
    /// Whether the call is [external](ToolSpec::external), and waits for its result rather than a decision.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_external: bool,
    /// What the tool asks its user for. The answer is the JSON of an object that meets its schema, or the
    /// bare value of its only field. An approval leaves every field out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub form: Option<Form>,
}

impl PendingCall {
    pub(crate) fn new(id: String, spec: &ToolSpec, arguments: &str) -> Self {
        Self {
            id,
            name: spec.name.clone(),
            arguments: arguments.to_owned(),
            is_question: spec.person == Some(PersonTool::AskUser),
            expires_at: None,
            reason: None,
            preview: None,
            is_external: false,
            form: None,
        }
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
///
/// ```
/// use agent_core::{Decision, tool, tools};
///
/// /// Refund an amount.
/// #[tool(confirmation)]
/// fn refund(euros: u32) -> u32 { euros }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let refunded = tools![refund]
///     .call("refund", r#"{"euros": 400}"#)
///     .approve(|_call| async { Decision::edit(r#"{"euros": 40}"#).by("support") })
///     .await?;
/// assert_eq!(refunded.as_str(), "40");
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    pub(crate) verdict: Verdict,
    by: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    always: bool,
}

/// A decision about one call, as recorded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Decided {
    /// What was decided, and by whom.
    pub decision: Decision,
    /// When.
    pub at: SystemTime,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verdict {
    Approve,
    Edit(String),
    Deny(String),
    Answer(String),
    Defer,
}

impl Decision {
    fn new(verdict: Verdict) -> Self {
        Self { verdict, by: None, always: false }
    }

    /// Runs this one call, once.
    pub fn approve() -> Self {
        Self::new(Verdict::Approve)
    }

    /// Runs the call with these arguments instead. They are validated like the model's.
    pub fn edit(arguments: impl Into<String>) -> Self {
        Self::new(Verdict::Edit(arguments.into()))
    }

    /// Does not run the call, and tells the model `reason`.
    pub fn deny(reason: impl Into<String>) -> Self {
        Self::new(Verdict::Deny(reason.into()))
    }

    /// Answers a question from `ask_user`, or a form. For any other call it is a denial.
    pub fn answer(text: impl Into<String>) -> Self {
        Self::new(Verdict::Answer(text.into()))
    }

    /// From a callback, leaves the call undecided, which suspends a saved run. A call that cannot wait,
    /// such as a script's, is `forbidden`.
    pub fn defer() -> Self {
        Self::new(Verdict::Defer)
    }

    /// Makes an approval cover the later calls of that tool in the conversation too. A hook that answers
    /// `Flow::Ask` is still put to a person.
    #[must_use]
    pub fn always(self) -> Self {
        Self { always: self.is_approval(), ..self }
    }

    /// An approval of a call that was asked about again approves the edit that it was shown with.
    pub(crate) fn following(mut self, earlier: Option<&Self>) -> Self {
        if let (Verdict::Approve, Some(arguments)) = (&self.verdict, earlier.and_then(Self::edited_arguments))
        {
            self.verdict = Verdict::Edit(arguments.to_owned());
        }
        self
    }

    /// What an approval with `always` says about a later call, whose arguments are its own.
    pub(crate) fn for_later_call(&self) -> Self {
        Self { verdict: Verdict::Approve, ..self.clone() }
    }

    pub(crate) fn is_deferral(&self) -> bool {
        self.verdict == Verdict::Defer
    }

    pub(crate) fn expired() -> Self {
        Self::deny("The request expired before anyone decided.")
    }

    /// Why this is the wrong kind of decision for `call`, if it is.
    pub(crate) fn kind_mismatch(&self, call: &PendingCall) -> Option<String> {
        match (&self.verdict, call.is_question) {
            (Verdict::Defer, _) => Some(format!("{:?} already waits, so it cannot be deferred", call.id)),
            (Verdict::Deny(_), _) => None,
            _ if call.form.is_some() => Some(format!(
                "that does not answer the form of {:?}: {}",
                call.id,
                call.form.as_ref()?.fault_in(self)?
            )),
            _ if call.is_external => {
                Some(format!("{:?} waits for its result: give that with `complete`, or deny it", call.id))
            }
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

    /// Whether it is an approval that covers later calls too.
    pub fn is_always(&self) -> bool {
        self.always
    }

    /// The reason that the model is told, if the call was denied.
    pub fn denial_reason(&self) -> Option<&str> {
        let Verdict::Deny(reason) = &self.verdict else { return None };
        Some(reason)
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
    pub(crate) fn nobody_to_ask() -> Self {
        Self::forbidden("This call needs a person's approval, and there is nobody to ask. It did not run.")
    }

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

//! The one path of a call: offered, validated, hooks, approval, hooks again, the body inside its hooks,
//! hooks on the result, and the result limit. A plain call skips the steps that have nothing to do.

use std::pin::pin;
use std::sync::Arc;
use std::time::SystemTime;

use futures_util::future::{Either, select};

use super::authorize::Clearance;
use super::{Entry, Guard, Link};
use crate::arguments::Input;
use crate::hook::{Objection, Pass};
use crate::id::Id;
use crate::tool::{
    Asking, Decided, Decision, Forms, Outcome, PendingCall, Role, Scope, ToolContext, ToolError,
    ToolErrorKind, ToolOutput, cut,
};

/// What the strictest provider takes in one request.
const MOST_MEDIA_BYTES: usize = 20 << 20;
/// Leaves room for a list of faults, however small the tool's own result limit is.
const LONGEST_ERROR: usize = 16 << 10;

/// Stores a result that is about to be cut to a size, and gives the id by which the model can read it.
type Keep<'a> = dyn Fn(&Arc<str>, usize) -> Option<String> + Sync + 'a;

/// Who makes a call, and what they bring to it.
pub(crate) struct Caller<'a> {
    pub(crate) scope: Option<Arc<Scope>>,
    pub(crate) call_id: Option<Arc<str>>,
    pub(crate) key: Id,
    pub(crate) keep: Option<&'a Keep<'a>>,
    pub(crate) forms: Option<Arc<Forms>>,
}

/// How far a call has come, and how long its caller can wait.
#[derive(Default)]
pub(crate) struct Standing<'a> {
    pub(crate) pass: Pass,
    /// What a person has decided about these very arguments.
    pub(crate) decision: Option<&'a Decision>,
    /// The hooks whose `Ask` that decision answers.
    pub(crate) askers: &'a [String],
    /// The result that was given from outside, so that only the steps after the body are left.
    pub(crate) result: Option<&'a Outcome>,
    /// Its turn has not come. It is only to be found out whether it needs a person.
    pub(crate) is_early: bool,
    pub(crate) can_ask: bool,
    pub(crate) can_suspend: bool,
}

pub(crate) enum CallOutcome {
    /// If a hook has stopped the run, the call's [link says so](Link::stopped).
    Done(Outcome),
    /// Call again with the decision, or with the result of an external call.
    NeedsDecision(Box<Question>),
    /// It came early, and nobody is to be asked yet. Any arguments are those that the hooks have passed.
    Postponed(Option<String>),
    /// The agent that it asked waits for a person.
    Parked,
}

pub(crate) struct Question {
    pub(crate) call: PendingCall,
    /// The hooks that ask, and those that were answered before.
    pub(crate) askers: Vec<String>,
}

impl Caller<'_> {
    #[inline]
    pub(crate) fn new(scope: Option<Arc<Scope>>, key: Id) -> Self {
        Self { scope, call_id: None, key, keep: None, forms: None }
    }

    #[inline]
    pub(super) fn context(&self, entry: &Entry, link: Option<&Arc<Link>>) -> ToolContext {
        let mut ctx =
            ToolContext::new(self.scope.clone(), self.call_id.clone(), self.key, entry.spec.timeout());
        ctx.link = link.map(|link| link.clone() as _);
        ctx
    }

    /// What an attempt with these arguments needs to put a form to anyone, if there is anyone.
    #[inline]
    pub(super) fn asking(&self, entry: &Entry, arguments: &str) -> Option<Arc<Asking>> {
        if self.scope.as_ref()?.approver.is_none() && self.forms.is_none() {
            return None;
        }
        let call =
            PendingCall::new(self.call_id.as_deref().unwrap_or_default().to_owned(), &entry.spec, arguments);
        // Other callers would see what a dropped `&mut self` body had half written, idempotent or not.
        let is_repeatable = entry.spec.is_idempotent() && !entry.writes_state;
        Some(Arc::new(Asking::new(call, is_repeatable, self.forms.clone())))
    }

    pub(super) fn scope(&self) -> &Scope {
        Scope::or_empty(self.scope.as_deref())
    }
}

impl Entry {
    /// For an entry that [is plain](Self::is_plain), and a caller with no hooks.
    pub(crate) async fn call_plain(self: &Arc<Self>, arguments: &str, caller: &Caller<'_>) -> Outcome {
        let outcome = match self.admit(arguments) {
            Ok(input) => self.run(&input, caller, None).await,
            Err(error) => Err(error),
        };
        if outcome.as_ref().is_ok_and(|output| output.is_text_within(self.spec.max_result())) {
            return outcome;
        }
        let outcome = match outcome {
            Err(error) if self.may_name_other_choices(&error) => {
                Err(Box::pin(self.reworded(error, arguments, caller)).await)
            }
            outcome => outcome,
        };
        self.limit(outcome.map_err(|error| self.report(error, caller)), caller)
    }

    /// Takes a call of an offered tool as far as it can go without waiting for anyone.
    pub(crate) async fn call(
        self: &Arc<Self>,
        arguments: &str,
        caller: &Caller<'_>,
        link: &Arc<Link>,
        standing: &Standing<'_>,
    ) -> CallOutcome {
        let id = caller.call_id.as_deref().unwrap_or_default().to_owned();
        let mut call = PendingCall::new(id, &self.spec, arguments);
        let outcome = match self.authorize(&mut call, caller, link, standing).await {
            Ok(Clearance::Run) => {
                // One of `#[tool]` says so itself, once its own checks have passed.
                link.guard.iter().filter(|_| self.role != Role::Generated).for_each(Guard::note_run);
                self.run(&Input::checked(&call.arguments, &self.schema), caller, Some(link)).await
            }
            Ok(Clearance::Answered(outcome)) => {
                link.guard.iter().for_each(Guard::note_run);
                outcome
            }
            Ok(Clearance::Ask(question)) => return CallOutcome::NeedsDecision(question),
            Ok(Clearance::Postpone(cleared)) => return CallOutcome::Postponed(cleared),
            Err(Objection::Refused(error)) => Err(error),
            Err(Objection::Stopped(stop)) => {
                let error = match caller.scope().run_id {
                    Some(_) => ToolError::never_ran(),
                    None => ToolError::denied("").with_source(stop.reason.clone()),
                };
                link.stop(stop);
                Err(error)
            }
        };
        let outcome = match outcome {
            Err(error) if self.may_name_other_choices(&error) && standing.decision.is_none() => {
                Err(Box::pin(self.reworded(error, arguments, caller)).await)
            }
            outcome => outcome,
        };
        if outcome.is_ok() && !link.is_inner && link.run.as_ref().is_some_and(|run| run.is_parked()) {
            return CallOutcome::Parked;
        }
        CallOutcome::Done(self.conclude(&call, outcome, caller, link).await)
    }

    /// For a caller that cannot be suspended, and so waits here for its callback. Gives the outcome, and
    /// what a person decided if one was asked.
    pub(super) async fn call_in_process(
        self: &Arc<Self>,
        arguments: &str,
        caller: &Caller<'_>,
        link: &Arc<Link>,
    ) -> (Outcome, Option<Decided>) {
        let scope = caller.scope();
        let mut asked: Option<(Box<Question>, Decided)> = None;
        loop {
            let mut standing = Standing { can_ask: scope.approver.is_some(), ..Standing::default() };
            let mut arguments = arguments;
            if let Some((question, decided)) = &asked {
                standing.pass = Pass::Recheck;
                standing.decision = Some(&decided.decision);
                standing.askers = &question.askers;
                arguments = &question.call.arguments;
            }
            let outcome = match self.call(arguments, caller, link, &standing).await {
                CallOutcome::Done(outcome) => outcome,
                CallOutcome::Postponed(_) | CallOutcome::Parked => {
                    Err(ToolError::hidden("a call waits, and has no run to wait in"))
                }
                CallOutcome::NeedsDecision(question) => {
                    match decide(&question.call, standing.decision, scope, link).await {
                        Ok(decided) => {
                            asked = Some((question, decided));
                            continue;
                        }
                        Err(error) => self.conclude(&question.call, Err(error), caller, link).await,
                    }
                }
            };
            return (outcome, asked.map(|(_, decided)| decided));
        }
    }

    async fn conclude(
        &self,
        call: &PendingCall,
        outcome: Outcome,
        caller: &Caller<'_>,
        link: &Link,
    ) -> Outcome {
        // First, so that the hooks see the text that `show_errors` publishes.
        let mut outcome = outcome.map_err(|error| self.report(error, caller));
        if !link.hooks.is_empty() {
            let scope = caller.scope();
            let checked = {
                let hooks =
                    pin!(link.hooks.after(call, &self.spec, scope, &mut outcome, link.has_passed_on()));
                match select(hooks, pin!(scope.cancelled())).await {
                    Either::Left((stop, _)) => Some(stop),
                    Either::Right(_) => None,
                }
            };
            match checked {
                Some(stop) => stop.into_iter().for_each(|stop| link.stop(stop)),
                // A hook may be there to take something out of what the tool said.
                None if outcome.as_ref().is_err_and(|error| error.is_about_cancellation()) => {}
                None => {
                    outcome =
                        Err(ToolError::withheld(&outcome, "The run was cancelled before it was checked."))
                }
            }
        }
        link.guard.iter().for_each(|guard| guard.conclude(self, &outcome));
        self.limit(outcome, caller)
    }

    fn limit(&self, outcome: Outcome, caller: &Caller<'_>) -> Outcome {
        let output: ToolOutput = outcome.map_err(shortened)?;
        let media_bytes: usize = output.media().iter().map(|media| media.bytes().len()).sum();
        if media_bytes > MOST_MEDIA_BYTES {
            let message = format!(
                "The tool ran, but returned {media_bytes} bytes of files. The limit is {MOST_MEDIA_BYTES}."
            );
            return Err(ToolError::failed(message));
        }
        let most = self.spec.max_result();
        Ok(output.limited(most, |whole| caller.keep?(whole, most)))
    }

    #[cold]
    pub(super) fn report(&self, error: ToolError, caller: &Caller<'_>) -> ToolError {
        let error = if self.spec.show_errors { error.revealed() } else { error };
        let tool = &self.spec.name;
        let call_id = caller.call_id.as_deref();
        let reference = error.reference();
        match (error.kind(), error.cause()) {
            (ToolErrorKind::Internal, cause) => {
                let hides_own_error = error.hides_own_error();
                tracing::error!(target: "agent_core::hidden", tool, call_id, reference, cause, hides_own_error, "a tool failed");
            }
            (kind, Some(cause)) => {
                tracing::warn!(target: "agent_core::hidden", tool, call_id, reference, %kind, cause, "a tool failed");
            }
            (_, None) => {}
        }
        error
    }
}

/// Asks the callback, and has the run record its answer.
async fn decide(
    call: &PendingCall,
    earlier: Option<&Decision>,
    scope: &Scope,
    link: &Link,
) -> Result<Decided, ToolError> {
    let approver = scope.approver.as_ref().ok_or_else(ToolError::nobody_to_ask)?;
    let decision = scope.unless_cancelled(approver.ask(call.clone())).await;
    let decision = decision
        .ok_or_else(|| ToolError::cancelled("The call was cancelled while it waited for approval."))?;
    if decision.is_deferral() {
        return Err(ToolError::nobody_to_ask());
    }
    let decided = Decided { decision: decision.following(earlier), at: SystemTime::now() };
    if let Some(run) = &link.run {
        run.record(call, &decided).await?;
    }
    Ok(decided)
}

fn shortened(error: ToolError) -> ToolError {
    if error.message().len() <= LONGEST_ERROR {
        return error;
    }
    let message = cut::text(error.message(), LONGEST_ERROR, None);
    error.with_message(message)
}

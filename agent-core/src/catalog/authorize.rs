//! Whether a call may run: its arguments, its hooks and a person's approval.

use std::sync::Arc;

use futures_util::FutureExt;

use super::attempt::guarded;
use super::link::Cleared;
use super::{Caller, Entry, Link, Question, Standing, unknown_tool};
use crate::BoxFuture;
use crate::arguments::Input;
use crate::hook::{Ask, Objection, Pass};
use crate::tool::{
    Arguments, Confirmation, Outcome, PendingCall, Role, ToolContext, ToolError, ToolOutput, Verdict,
};

/// Keeps the idempotency keys of the calls that a review makes away from those of the body's.
const CALLS_BEFORE_A_REVIEW: usize = 1 << 30;

pub(super) enum Clearance {
    Run,
    /// This takes the place of the body.
    Answered(Outcome),
    Ask(Box<Question>),
    Postpone(Option<String>),
}

impl Entry {
    /// Leaves `call` with the arguments that the body is to have, or says why it may not run.
    pub(super) async fn authorize(
        self: &Arc<Self>,
        call: &mut PendingCall,
        caller: &Caller<'_>,
        link: &Arc<Link>,
        standing: &Standing<'_>,
    ) -> Result<Clearance, Objection> {
        if let Some(result) = standing.result {
            return Ok(Clearance::Answered(result.clone()));
        }
        let verdict = standing.decision.map(|decision| &decision.verdict);
        let (arguments, answer) = match verdict {
            None | Some(Verdict::Approve) => (&call.arguments, None),
            Some(Verdict::Edit(arguments)) => (arguments, None),
            Some(Verdict::Answer(answer)) if call.is_question => (&call.arguments, Some(answer)),
            // Words are no approval, whatever they say.
            Some(Verdict::Answer(reason) | Verdict::Deny(reason)) => {
                return Err(ToolError::denied(reason).into());
            }
            Some(Verdict::Defer) => return Err(ToolError::nobody_to_ask().into()),
        };
        let scope = caller.scope();
        if standing.pass == Pass::Recheck
            && self.role != Role::BuiltIn
            && !(link.hooks.still_offer(&self.spec, scope) && self.is_still_allowed(caller).await?)
        {
            return Err(unknown_tool(&call.name, std::iter::empty()).into());
        }
        call.arguments = self.normalize_arguments(arguments.clone(), caller).await?;
        // Only the call of a wrapper can have left one here.
        let cleared = link.cleared().take().filter(|cleared| cleared.arguments == call.arguments);
        let mut asks = Vec::new();
        if !(link.is_passed_on && cleared.is_some()) {
            let pass = if link.is_passed_on { Pass::Recheck } else { standing.pass };
            let normalize = |arguments| self.normalize_arguments(arguments, caller).boxed();
            let judged = scope.unless_cancelled(link.hooks.before(call, &self.spec, scope, pass, &normalize));
            asks = judged.await.ok_or_else(ToolError::never_ran)??;
        }
        if let Some(answer) = answer {
            link.guard.iter().for_each(|guard| guard.own().typed.push(answer.as_str().into()));
            return Ok(Clearance::Answered(Ok(ToolOutput::text(answer))));
        }
        asks.extend(link.guard.as_ref().and_then(|guard| guard.judge(self, &call.arguments)));

        let cleared = cleared.filter(|cleared| cleared.arguments == call.arguments);
        let askers = cleared.as_ref().map_or(standing.askers, |cleared| &cleared.askers);
        asks.retain(|ask| !askers.contains(&ask.asker));
        let is_approved = standing.decision.is_some()
            || cleared.as_ref().is_some_and(|cleared| cleared.is_approved)
            || self.is_always_approved(call, link);
        if let Some(clearance) = self.seek_approval(call, caller, link, standing, &asks, is_approved).await? {
            return Ok(clearance);
        }
        if standing.is_early {
            return Ok(Clearance::Postpone(Some(call.arguments.clone())));
        }
        if standing.decision.is_some_and(|decision| decision.is_always()) && !call.is_question {
            link.approvals().insert(self.spec.name.clone(), self.fingerprint());
        }
        if self.spec.is_external() {
            return Ok(self.hand_out(call, link, standing)?);
        }
        *link.cleared() = (self.role == Role::HandWritten).then(|| Cleared {
            arguments: call.arguments.clone(),
            is_approved,
            askers: askers.to_vec(),
        });
        Ok(Clearance::Run)
    }

    fn is_always_approved(&self, call: &PendingCall, link: &Link) -> bool {
        link.approvals().get(&call.name).is_some_and(|approved| *approved == self.fingerprint())
    }

    /// `None` if nobody has to be asked.
    async fn seek_approval(
        &self,
        call: &PendingCall,
        caller: &Caller<'_>,
        link: &Arc<Link>,
        standing: &Standing<'_>,
        asks: &[Ask],
        is_approved: bool,
    ) -> Result<Option<Clearance>, ToolError> {
        let confirmation = if is_approved { Confirmation::Never } else { self.spec.confirmation };
        if confirmation == Confirmation::Never && asks.is_empty() {
            return Ok(None);
        }
        let is_wanted = match self.review(call, caller, link).await {
            Ok(is_wanted) => is_wanted,
            // A write before it may yet make it valid. A hook's `Ask` is not kept, so that hook is asked anew.
            Err(_) if standing.is_early => {
                return Ok(Some(Clearance::Postpone(asks.is_empty().then(|| call.arguments.clone()))));
            }
            Err(error) => return Err(error),
        };
        if asks.is_empty() && confirmation == Confirmation::Sometimes && !is_wanted {
            return Ok(None);
        }
        if !standing.can_ask {
            return Err(ToolError::nobody_to_ask());
        }
        let reasons: Vec<&str> =
            asks.iter().map(|ask| ask.reason.as_str()).chain(self.spec.caution.as_deref()).collect();
        let shown = PendingCall {
            reason: (!reasons.is_empty()).then(|| reasons.join("\n")),
            preview: self.preview(call, caller, link).await?,
            ..call.clone()
        };
        let call = shown.within(self.spec.own_deadline(&call.arguments)).within(link.decision_time);
        let askers = standing.askers.iter().chain(asks.iter().map(|ask| &ask.asker)).cloned().collect();
        Ok(Some(Clearance::Ask(Box::new(Question { call, askers }))))
    }

    /// Runs `validate`, and says whether the tool itself wants a person.
    async fn review(
        &self,
        call: &PendingCall,
        caller: &Caller<'_>,
        link: &Arc<Link>,
    ) -> Result<bool, ToolError> {
        let is_wrapped = link.hooks.any(|attached| attached.may_supply);
        if let Some(unmet) = self.own_unmet_need(caller.scope()).filter(|_| !is_wrapped) {
            return Err(ToolError::hidden(unmet));
        }
        let ctx = caller.context(self, Some(link));
        ctx.count_inner_calls(CALLS_BEFORE_A_REVIEW);
        let input = Input::checked(&call.arguments, &self.schema);
        let is_wanted = match self.before_body(&ctx, || self.tool.review(Arguments(&input), &ctx)).await {
            // The value comes with the body, so it cannot be told that a person is not needed.
            Err(error) if error.is_unmet_need() => true,
            reviewed => reviewed?,
        };
        match self.wrapped().filter(|_| ctx.is_review_open()) {
            Some(wrapped) => Box::pin(wrapped.review(call, caller, &Arc::new(link.inner(wrapped)))).await,
            None => Ok(is_wanted),
        }
    }

    async fn preview(
        &self,
        call: &PendingCall,
        caller: &Caller<'_>,
        link: &Arc<Link>,
    ) -> Result<Option<String>, ToolError> {
        let Some(entry) = self.previewer() else { return Ok(None) };
        let ctx = caller.context(entry, Some(link));
        ctx.count_inner_calls(CALLS_BEFORE_A_REVIEW + CALLS_BEFORE_A_REVIEW / 2);
        let input = Input::checked(&call.arguments, &entry.schema);
        match entry.before_body(&ctx, || entry.tool.preview(Arguments(&input), &ctx)).await {
            Err(error) if error.is_unmet_need() => Ok(None),
            previewed => previewed,
        }
    }

    /// This tool, or the one that it wraps, if it has a preview.
    pub(crate) fn previewer(&self) -> Option<&Self> {
        self.layers().find(|entry| entry.has_preview)
    }

    pub(super) async fn before_body<'a, T: Send + 'a>(
        &self,
        ctx: &'a ToolContext,
        start: impl FnOnce() -> BoxFuture<'a, Result<T, ToolError>>,
    ) -> Result<T, ToolError> {
        guarded(ctx, start).await.map_err(|failure| failure.before_body().into_error(&self.spec, ctx))
    }

    fn hand_out(
        &self,
        call: &PendingCall,
        link: &Link,
        standing: &Standing<'_>,
    ) -> Result<Clearance, ToolError> {
        if !standing.can_suspend {
            let error = ToolError::not_available(
                "This tool is answered from elsewhere, and this call cannot wait for that. It did not run.",
            );
            return Err(error
                .with_retryable(false)
                .with_source("an external tool needs a model's call in a saved run"));
        }
        let call = PendingCall { is_external: true, ..call.clone() }.within(link.decision_time);
        Ok(Clearance::Ask(Box::new(Question { call, askers: standing.askers.to_vec() })))
    }
}

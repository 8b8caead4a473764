//! The one path of a call: size limit, validation, hooks, approval, body with retries, result limit.

use std::sync::Arc;
use std::time::Duration;

use super::Entry;
use super::attempt::{Failure, guarded};
use crate::BoxFuture;
use crate::arguments::Input;
use crate::id::Id;
use crate::schema::json::{Item, Kind, MAX_DEPTH, quoted};
use crate::tool::{
    Arguments, Confirmation, Decision, LONGEST_BACKOFF, PendingCall, Role, Scope, ToolContext, ToolError,
    ToolErrorKind, ToolOutput, Verdict, cut,
};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
/// What the strictest provider takes in one request.
const MOST_MEDIA_BYTES: usize = 20 << 20;
/// Leaves room for a list of faults, however small the tool's own result limit is.
const LONGEST_ERROR: usize = 16 << 10;

type Outcome = Result<ToolOutput, ToolError>;

/// Who makes a call, and what they bring to it.
pub(crate) struct Caller<'a> {
    pub(crate) scope: Option<Arc<Scope>>,
    pub(crate) call_id: Option<Arc<str>>,
    pub(crate) key: Id,
    pub(crate) interceptor: Option<&'a dyn Interceptor>,
    /// What a person has already decided about these very arguments.
    pub(crate) decision: Option<&'a Decision>,
}

/// The steps of the path that only a run has.
pub(crate) trait Interceptor: Sync {
    /// Whether [`before`](Self::before) and [`after`](Self::after) do anything.
    fn has_hooks(&self) -> bool;

    /// May edit the arguments, or refuse the call.
    fn before<'a>(&'a self, call: &'a mut PendingCall) -> BoxFuture<'a, Result<(), ToolError>>;

    /// May replace the outcome.
    fn after<'a>(&'a self, call: &'a PendingCall, outcome: &'a mut Outcome) -> BoxFuture<'a, ()>;

    /// Takes over asking for approval, if it can. It then calls again, with the decision.
    fn defer(&self, call: &PendingCall) -> bool;

    /// Stores a result that is about to be cut, and returns the id by which the model can read it.
    fn keep(&self, whole: &Arc<str>, page_size: usize) -> Option<String>;
}

impl Caller<'_> {
    #[inline]
    fn context(&self, entry: &Entry) -> ToolContext {
        ToolContext::new(self.scope.clone(), self.call_id.clone(), self.key, entry.spec.timeout())
    }
}

impl Entry {
    pub(crate) async fn call(&self, arguments: &str, caller: &Caller<'_>) -> Outcome {
        let hooks = caller.interceptor.filter(|interceptor| interceptor.has_hooks());
        let needs_decision = self.spec.confirmation != Confirmation::Never || caller.decision.is_some();
        // The others are boxed so that the plain calls, which are most, have a small future.
        let mut outcome = if hooks.is_some() || needs_decision {
            Box::pin(self.call_supervised(arguments, caller, hooks)).await
        } else {
            match self.admit(arguments) {
                Ok(input) if self.spec.role == Role::Generated => self.run(&input, caller).await,
                Ok(input) => Box::pin(self.check_and_run(input, caller)).await,
                Err(error) => Err(error),
            }
        };
        if !outcome.as_ref().is_ok_and(|output| output.is_text_within(self.spec.max_result())) {
            outcome = outcome
                .and_then(|output| self.limit(output, caller))
                .map_err(|error| self.report(error, caller));
        }
        outcome
    }

    async fn check_and_run(&self, input: Input<'_>, caller: &Caller<'_>) -> Outcome {
        self.run(&Input::checked(&input.checked_text()?), caller).await
    }

    async fn call_supervised(
        &self,
        arguments: &str,
        caller: &Caller<'_>,
        hooks: Option<&dyn Interceptor>,
    ) -> Outcome {
        let id = caller.call_id.as_deref().unwrap_or_default().to_owned();
        let mut call = PendingCall::new(id, &self.spec, arguments);
        let mut outcome = match self.clear(&mut call, caller, hooks).await {
            Ok(Some(answer)) => Ok(ToolOutput::text(answer)),
            Ok(None) => self.run(&Input::checked(&call.arguments), caller).await,
            Err(error) => Err(error),
        };
        if let Some(hooks) = hooks {
            hooks.after(&call, &mut outcome).await;
        }
        outcome
    }

    /// Leaves `call` with the arguments that the body is to have, or says why it may not run. Gives
    /// the answer to a question, which takes the place of the body.
    async fn clear(
        &self,
        call: &mut PendingCall,
        caller: &Caller<'_>,
        hooks: Option<&dyn Interceptor>,
    ) -> Result<Option<String>, ToolError> {
        call.arguments = self.settle(&call.arguments)?;
        // Hooks have had their say about a call that was decided on, and nothing may alter it now.
        if let Some(hooks) = hooks.filter(|_| caller.decision.is_none()) {
            let mut edited = call.clone();
            hooks.before(&mut edited).await?;
            if edited.arguments != call.arguments {
                call.arguments = self.settle(&edited.arguments)?;
            }
        }
        let verdict = match caller.decision {
            Some(decision) => decision.verdict.clone(),
            None if self.spec.confirmation == Confirmation::Never => Verdict::Approve,
            None => self.seek_approval(call, caller).await?.verdict,
        };
        match verdict {
            Verdict::Approve => {}
            Verdict::Edit(arguments) => call.arguments = self.settle(&arguments)?,
            Verdict::Deny(reason) => return Err(ToolError::denied(&reason)),
            Verdict::Answer(answer) if call.is_question => return Ok(Some(answer)),
            // Words are no approval, whatever they say.
            Verdict::Answer(words) => return Err(ToolError::denied(&words)),
        }
        Ok(None)
    }

    #[inline]
    fn admit<'a>(&'a self, arguments: &'a str) -> Result<Input<'a>, ToolError> {
        let (size, most) = (arguments.len(), self.spec.max_input());
        if size > most {
            let message =
                format!("The arguments have {size} bytes, and this tool takes at most {most}. Send less.");
            return Err(ToolError::invalid_input(message));
        }
        Ok(Input::unchecked(arguments, &self.schema))
    }

    /// The arguments as the body will have them: valid, coerced and with their defaults. They are spelt
    /// plainly, so that escapes can hide nothing from a hook or a person.
    fn settle(&self, arguments: &str) -> Result<String, ToolError> {
        let text = self.admit(arguments)?.checked_text()?;
        let Ok(Item { kind: Kind::Object(given), .. }) = Item::parse(&text, MAX_DEPTH) else {
            return Err(ToolError::invalid_input("The arguments are nested too deeply."));
        };
        let mut members: Vec<(&str, String)> =
            given.iter().map(|(key, value)| (key.as_ref(), value.plain())).collect();
        for (name, default) in self.defaults() {
            match members.iter_mut().find(|(key, _)| *key == name) {
                Some((_, value)) if value != "null" => {}
                Some((_, value)) => *value = default.to_string(),
                None => members.push((name, default.to_string())),
            }
        }
        let members: Vec<String> =
            members.iter().map(|(key, value)| format!("{}:{value}", quoted(key))).collect();
        Ok(format!("{{{}}}", members.join(",")))
    }

    async fn seek_approval(&self, call: &PendingCall, caller: &Caller<'_>) -> Result<Decision, ToolError> {
        let ctx = caller.context(self);
        let input = Input::checked(&call.arguments);
        let review = || self.tool.review(Arguments(&input), &ctx);
        let asks = guarded(&ctx, review).await;
        let asks = asks.map_err(|failure| failure.before_body().into_error(&self.spec, &ctx))?;
        if !asks && self.spec.confirmation == Confirmation::Sometimes {
            return Ok(Decision::approve());
        }
        let call = call.clone().within(self.spec.own_deadline(&call.arguments));
        if caller.interceptor.is_some_and(|run| run.defer(&call)) {
            return Err(ToolError::cancelled("The call waits for a decision."));
        }
        let Some(approver) = &ctx.scope().approver else {
            return Err(ToolError::forbidden(
                "This call needs a person's approval, and there is nobody to ask. It did not run.",
            ));
        };
        let decision = ctx.scope().unless_cancelled(approver.ask(call)).await;
        decision.ok_or_else(|| ToolError::cancelled("The call was cancelled while it waited for approval."))
    }

    async fn run(&self, input: &Input<'_>, caller: &Caller<'_>) -> Outcome {
        let mut retried = 0;
        loop {
            let ctx = caller.context(self);
            let failure = match guarded(&ctx, || self.start(input, &ctx)).await {
                Ok(output) => return Ok(output),
                Err(failure) => failure,
            };
            Box::pin(self.wait_to_retry(failure, ctx, retried)).await?;
            retried += 1;
        }
    }

    /// Gives the call's error if there is to be no other attempt.
    async fn wait_to_retry(&self, failure: Failure, ctx: ToolContext, retried: u32) -> Result<(), ToolError> {
        // A tool that hung once will likely hang again, so that takes an explicit `retries`.
        let may_repeat = matches!(failure, Failure::Returned(_)) || self.spec.retries.is_some();
        let error = failure.into_error(&self.spec, &ctx);
        if !(may_repeat && error.is_retryable() && retried < self.spec.retries()) {
            return Err(error);
        }
        tracing::debug!(
            tool = self.spec.name,
            reference = error.reference(),
            cause = error.cause(),
            "retrying"
        );
        let scope = ctx.scope.clone().unwrap_or_default();
        // It may hold one of the tool's turns, which another call can use meanwhile.
        drop(ctx);
        scope.unless_cancelled(tokio::time::sleep(backoff(retried))).await.ok_or(error)
    }

    #[inline]
    fn start<'a>(&'a self, input: &'a Input<'a>, ctx: &'a ToolContext) -> BoxFuture<'a, Outcome> {
        if self.spec.gate.is_open() {
            return self.tool.call(Arguments(input), ctx);
        }
        Box::pin(async move {
            // Arguments that are refused anyway should not use up a turn.
            let text = input.checked_text()?;
            self.spec.gate.enter(ctx).await?;
            self.tool.call(Arguments(&Input::checked(&text)), ctx).await
        })
    }

    fn limit(&self, output: ToolOutput, caller: &Caller<'_>) -> Outcome {
        let media_bytes: usize = output.media().iter().map(|media| media.bytes().len()).sum();
        if media_bytes > MOST_MEDIA_BYTES {
            let message = format!(
                "The tool ran, but returned {media_bytes} bytes of files. The limit is {MOST_MEDIA_BYTES}."
            );
            return Err(ToolError::failed(message));
        }
        let most = self.spec.max_result();
        Ok(output.limited(most, |whole| caller.interceptor?.keep(whole, most)))
    }

    #[cold]
    fn report(&self, error: ToolError, caller: &Caller<'_>) -> ToolError {
        let error = if self.spec.show_errors { error.revealed() } else { error };
        let (tool, call_id, reference) = (&self.spec.name, caller.call_id.as_deref(), error.reference());
        match (error.kind(), error.cause()) {
            (ToolErrorKind::Internal, cause) => {
                tracing::error!(target: "agent_core::hidden", tool, call_id, reference, cause, "a tool failed");
            }
            (kind, Some(cause)) => {
                tracing::warn!(target: "agent_core::hidden", tool, call_id, reference, %kind, cause, "a tool failed");
            }
            (_, None) => {}
        }
        if error.message().len() <= LONGEST_ERROR {
            return error;
        }
        let message = cut::text(error.message(), LONGEST_ERROR, None);
        error.with_message(message)
    }
}

fn backoff(retried: u32) -> Duration {
    let longest = FIRST_BACKOFF.saturating_mul(1 << retried.min(16)).min(LONGEST_BACKOFF);
    // Jitter keeps the runs that failed together from all coming back together.
    longest.mul_f64(0.5 + fastrand::f64() / 2.0)
}

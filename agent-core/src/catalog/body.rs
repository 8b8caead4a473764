//! Runs a body that may run: its turn under the tool's limits, the hooks around it, and its retries.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;

use super::attempt::{Failure, RunToEnd, guarded, panicked};
use super::checking::is_small;
use super::{Caller, Entry, Link};
use crate::BoxFuture;
use crate::arguments::{Checking, Input};
use crate::tool::{Arguments, LONGEST_BACKOFF, Outcome, PendingCall, Role, ToolContext, ToolError};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);

impl Entry {
    pub(super) async fn run(
        self: &Arc<Self>,
        input: &Input<'_>,
        caller: &Caller<'_>,
        link: Option<&Arc<Link>>,
    ) -> Outcome {
        let mut retried = 0;
        loop {
            let mut ctx = caller.context(self, link);
            ctx.asking = caller.asking(self, input.text);
            let failure = match guarded(&ctx, || self.start(input, &ctx)).await {
                Ok(output) => return Ok(output),
                Err(failure) => failure,
            };
            Box::pin(self.wait_to_retry(failure, ctx, retried)).await?;
            retried += 1;
        }
    }

    #[inline]
    fn start<'a>(self: &'a Arc<Self>, input: &'a Input<'a>, ctx: &'a ToolContext) -> BoxFuture<'a, Outcome> {
        if ctx.link.is_none() && self.gate.is_open() && !self.writes_state {
            if self.role == Role::Generated && is_small(input.text) {
                return self.tool.call(Arguments(input), ctx);
            }
            return Box::pin(self.check_and_call(input.text, ctx));
        }
        let is_checked = input.stage == Checking::Done;
        let work = Box::pin(self.clone().enter(input.text.to_owned(), is_checked, ctx.clone()));
        if self.writes_state { Box::pin(RunToEnd::new(ctx, work)) } else { work }
    }

    /// It owns all that it uses, so that it can outlive its caller.
    async fn enter(self: Arc<Self>, mut arguments: String, is_checked: bool, ctx: ToolContext) -> Outcome {
        if !is_checked {
            if self.gate.is_open() {
                return self.check_and_call(&arguments, &ctx).await;
            }
            // Arguments that are refused anyway should not use up a turn.
            arguments = self.check_in_attempt(arguments, &ctx).await?;
        }
        if !self.gate.is_open() {
            self.gate.enter(&ctx).await?;
        }
        let input = Input::checked(&arguments, &self.schema);
        let Some(link) = ctx.link().filter(|link| !link.hooks.is_empty()) else {
            return self.tool.call(Arguments(&input), &ctx).await;
        };
        let call = PendingCall::new(ctx.call_id().unwrap_or_default().to_owned(), &self.spec, &arguments);
        let innermost = |ctx: ToolContext| self.call_caught(&input, ctx).boxed();
        ctx.wait();
        link.hooks.around(0, &call, &self.spec, ctx.clone(), &innermost).await
    }

    /// A hook that wraps the body gets a panic as an error, so that it can undo what it began.
    async fn call_caught(&self, input: &Input<'_>, ctx: ToolContext) -> Outcome {
        ctx.begin()?;
        let body = AssertUnwindSafe(async { self.tool.call(Arguments(input), &ctx).await });
        body.catch_unwind().await.unwrap_or_else(|panic| Err(panicked(&*panic)))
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
}

fn backoff(retried: u32) -> Duration {
    let longest = FIRST_BACKOFF.saturating_mul(1 << retried.min(16)).min(LONGEST_BACKOFF);
    // Jitter keeps the runs that failed together from all coming back together.
    longest.mul_f64(0.5 + fastrand::f64() / 2.0)
}

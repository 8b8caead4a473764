//! One attempt at a body, under its timeout, its cancellation and a panic guard.

use std::any::Any;
use std::future::ready;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::runtime::Handle;
use tracing::Instrument;

use crate::BoxFuture;
use crate::tool::{Outcome, Stage, ToolContext, ToolError, ToolSpec};

pub(super) enum Failure {
    Returned(ToolError),
    /// Timed out or cancelled, at this stage, and with any error that the body gave up with.
    Stopped(Stage, Option<ToolError>),
}

/// Written by hand, because every call pays for each layer of `async` around its body.
pub(super) struct Attempt<'a, T> {
    ctx: &'a ToolContext,
    /// `None` if the call was cancelled before it began.
    body: Option<BoxFuture<'a, Result<T, ToolError>>>,
    /// Set while the body waits. Most bodies finish at their first poll, and never pay for a timer.
    alarm: Option<BoxFuture<'a, ()>>,
}

#[inline]
pub(super) fn guarded<'a, T: Send + 'a>(
    ctx: &'a ToolContext,
    start: impl FnOnce() -> BoxFuture<'a, Result<T, ToolError>>,
) -> Attempt<'a, T> {
    let body = (!ctx.is_called_off()).then(|| {
        catch_unwind(AssertUnwindSafe(start)).unwrap_or_else(|panic| Box::pin(ready(Err(panicked(&*panic)))))
    });
    Attempt { ctx, body, alarm: None }
}

impl<T> Future for Attempt<'_, T> {
    type Output = Result<T, Failure>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        let Some(body) = &mut this.body else {
            return Poll::Ready(Err(Failure::Stopped(Stage::Waiting, None)));
        };
        if this.alarm.is_some() && this.ctx.is_cancelled() {
            return Poll::Ready(Err(this.failure(None)));
        }
        match catch_unwind(AssertUnwindSafe(|| body.as_mut().poll(cx))) {
            Ok(Poll::Ready(Ok(value))) => {
                this.alarm = None;
                Poll::Ready(Ok(value))
            }
            Ok(Poll::Ready(Err(error))) => Poll::Ready(Err(this.failure(Some(error)))),
            Err(panic) => Poll::Ready(Err(this.failure(Some(panicked(&*panic))))),
            Ok(Poll::Pending) => {
                let alarm = this.alarm.get_or_insert_with(|| Box::pin(this.ctx.out_of_time()));
                alarm.as_mut().poll(cx).map(|()| Err(this.failure(None)))
            }
        }
    }
}

impl<T> Attempt<'_, T> {
    #[cold]
    fn failure(&mut self, error: Option<ToolError>) -> Failure {
        self.alarm = None;
        match error {
            // A body that gives up because it was told to may still have written something.
            Some(error) if !self.ctx.is_cancelled() || error.is_about_arguments() => Failure::Returned(error),
            error => Failure::Stopped(self.ctx.end(), error),
        }
    }
}

/// Tells a body's clones of the context when its caller is dropped.
impl<T> Drop for Attempt<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if self.alarm.is_some() {
            self.ctx.end();
        }
    }
}

/// An attempt at a `&mut self` body. Dropped midway it would leave the state half written for every other
/// caller, so it then goes on in a task of its own until it ends or times out.
pub(super) struct RunToEnd<'a> {
    ctx: &'a ToolContext,
    /// `None` once it has ended or panicked.
    work: Option<BoxFuture<'static, Outcome>>,
    /// Kept because a future can be dropped on any thread.
    runtime: Option<Handle>,
}

impl<'a> RunToEnd<'a> {
    pub(super) fn new(ctx: &'a ToolContext, work: BoxFuture<'static, Outcome>) -> Self {
        Self { ctx, work: Some(work), runtime: None }
    }
}

impl Future for RunToEnd<'_> {
    type Output = Outcome;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Outcome> {
        let Some(mut work) = self.work.take() else { return Poll::Pending };
        let polled = work.as_mut().poll(cx);
        if polled.is_pending() {
            self.work = Some(work);
            self.runtime.get_or_insert_with(Handle::current);
        }
        polled
    }
}

impl Drop for RunToEnd<'_> {
    fn drop(&mut self) {
        let (Some(work), Some(runtime)) = (self.work.take(), &self.runtime) else { return };
        let deadline = self.ctx.deadline().into();
        let _entered = runtime.enter();
        if self.ctx.end() == Stage::Running && tokio::time::Instant::now() < deadline {
            runtime.spawn(tokio::time::timeout_at(deadline, work).in_current_span());
        }
    }
}

pub(crate) fn panicked(panic: &(dyn Any + Send)) -> ToolError {
    let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    ToolError::hidden(format!("the tool panicked: {}", text.unwrap_or("no message")))
}

impl Failure {
    pub(super) fn before_body(self) -> Self {
        match self {
            Self::Stopped(_, error) => Self::Stopped(Stage::Waiting, error),
            returned => returned,
        }
    }

    pub(super) fn into_error(self, spec: &ToolSpec, ctx: &ToolContext) -> ToolError {
        match self {
            Self::Returned(error) => error,
            Self::Stopped(stage, None) => stopped(stage, spec, ctx),
            Self::Stopped(stage, Some(error)) => stopped(stage, spec, ctx).with_source(error),
        }
    }
}

fn stopped(stage: Stage, spec: &ToolSpec, ctx: &ToolContext) -> ToolError {
    let timeout = spec.timeout();
    match (stage, ctx.is_called_off()) {
        (Stage::Waiting, true) => ToolError::cancelled("The call was cancelled, and did not run."),
        (Stage::Waiting, false) => {
            ToolError::not_available(format!("The tool was busy for {timeout:?}. The call did not run."))
        }
        (_, true) if spec.is_read_only() => ToolError::cancelled("The call was cancelled."),
        (_, false) if spec.is_read_only() => {
            ToolError::timeout(format!("The tool did not finish within {timeout:?}."))
        }
        (_, cancelled) => {
            let what = if cancelled {
                "was cancelled midway".into()
            } else {
                format!("did not finish within {timeout:?}")
            };
            ToolError::interrupted(format!(
                "The call {what}. Its outcome is unknown: it may have taken effect."
            ))
            .with_retryable(!cancelled && spec.is_idempotent())
        }
    }
}

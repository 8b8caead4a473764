//! One attempt at a body, under its timeout, its cancellation and a panic guard.

use std::any::Any;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::task::Poll;

use crate::BoxFuture;
use crate::tool::{Stage, ToolContext, ToolError, ToolSpec};

pub(super) enum Failure {
    Returned(ToolError),
    /// Timed out or cancelled, at this stage, and with any error that the body gave up with.
    Stopped(Stage, Option<ToolError>),
}

/// Tells a body's clones of the context when its caller is dropped.
struct EndOnDrop<'a>(Option<&'a ToolContext>);

impl Drop for EndOnDrop<'_> {
    fn drop(&mut self) {
        self.0.map(ToolContext::end);
    }
}

pub(super) async fn guarded<'a, T>(
    ctx: &ToolContext,
    start: impl FnOnce() -> BoxFuture<'a, Result<T, ToolError>>,
) -> Result<T, Failure> {
    if ctx.scope().is_cancelled() {
        return Err(Failure::Stopped(Stage::Waiting, None));
    }
    let mut body =
        catch_unwind(AssertUnwindSafe(start)).map_err(|panic| Failure::Returned(panicked(&*panic)))?;
    let mut unfinished = EndOnDrop(Some(ctx));
    // Most bodies finish at their first poll, and never pay for a timer.
    let mut alarm = None;
    let outcome = poll_fn(|cx| {
        if alarm.is_some() && ctx.is_cancelled() {
            return Poll::Ready(None);
        }
        match catch_unwind(AssertUnwindSafe(|| body.as_mut().poll(cx))) {
            Ok(Poll::Ready(outcome)) => Poll::Ready(Some(outcome)),
            Err(panic) => Poll::Ready(Some(Err(panicked(&*panic)))),
            Ok(Poll::Pending) => {
                alarm.get_or_insert_with(|| Box::pin(ctx.out_of_time())).as_mut().poll(cx).map(|()| None)
            }
        }
    })
    .await;
    unfinished.0 = None;
    match outcome {
        Some(Ok(value)) => Ok(value),
        // A body that gives up because it was told to may still have written something.
        Some(Err(error)) if ctx.is_cancelled() => Err(Failure::Stopped(ctx.end(), Some(error))),
        Some(Err(error)) => Err(Failure::Returned(error)),
        None => Err(Failure::Stopped(ctx.end(), None)),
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
    match (stage, ctx.scope().is_cancelled()) {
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

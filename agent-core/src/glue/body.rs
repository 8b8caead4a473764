//! Serves one call of a tool that `#[tool]` has made.
//!
//! rustc checks all of an expansion again after an edit above it, and an `async` block is the dearest part. So a
//! function that owns its arguments, and has nothing between them and its body, is served by the code here. Any
//! other tool brings [a block of its own](Own), with the same steps and more.

use std::future::ready;

use futures_util::FutureExt;

use super::define::Outcome;
use super::returns::{Probe, probe_type};
use super::signature::{Signature, Values};
use crate::BoxFuture;
use crate::catalog::panicked;
use crate::tool::{Arguments, ToolContext, ToolError, ToolOutput};

pub(super) type OwnBody<S, V> = for<'a> fn(&'a S, V, Invocation<'a>) -> BoxFuture<'a, Outcome>;

#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    pub ctx: &'a ToolContext,
    /// Stop before the body, and answer with whether the call needs approval.
    pub is_review: bool,
    /// In a review, leave out `validate`: a hook has yet to supply one of the `#[context]` values.
    pub lacks_values: bool,
    /// Answer with the preview alone.
    pub is_preview: bool,
}

impl<'a> Invocation<'a> {
    #[inline]
    pub(super) fn new(ctx: &'a ToolContext) -> Self {
        Self { ctx, is_review: false, lacks_values: false, is_preview: false }
    }
}

pub trait Body: Send + Sync + 'static {
    fn start<'a>(&'a self, arguments: Arguments<'_>, invocation: Invocation<'a>) -> BoxFuture<'a, Outcome>;
}

pub(super) struct Own<S, V: Values> {
    pub(super) state: S,
    pub(super) signature: Signature<V>,
    pub(super) body: OwnBody<S, V>,
}

impl<S: Send + Sync + 'static, V: Values> Body for Own<S, V> {
    fn start<'a>(&'a self, arguments: Arguments<'_>, invocation: Invocation<'a>) -> BoxFuture<'a, Outcome> {
        match self.signature.decode(arguments) {
            Ok(values) => (self.body)(&self.state, values, invocation),
            Err(error) => answer(Err(error)),
        }
    }
}

/// A function that gives a `Started`, which is an `R` or comes to one.
pub struct Plain<V: Values, Started, R> {
    signature: Signature<V>,
    call: fn(V) -> Started,
    convert: fn(R) -> Outcome,
    run: for<'a> fn(&'a Self, V, &'a ToolContext) -> BoxFuture<'a, Outcome>,
}

pub fn awaited<V: Values, F: Future + Send + 'static>(
    signature: Signature<V>,
    call: fn(V) -> F,
    convert: fn(F::Output) -> Outcome,
) -> Plain<V, F, F::Output> {
    Plain { signature, call, convert, run: run_awaited }
}

pub fn pooled<V: Values + Send, R: 'static>(
    signature: Signature<V>,
    call: fn(V) -> R,
    convert: fn(R) -> Outcome,
) -> Plain<V, R, R> {
    Plain { signature, call, convert, run: run_pooled }
}

fn run_awaited<'a, V: Values, F: Future + Send + 'static>(
    tool: &'a Plain<V, F, F::Output>,
    values: V,
    ctx: &'a ToolContext,
) -> BoxFuture<'a, Outcome> {
    // An `async fn` does nothing until it is polled.
    let body = (tool.call)(values);
    match begin(ctx) {
        Ok(()) => Box::pin(body.map(tool.convert)),
        Err(error) => answer(Err(error)),
    }
}

fn run_pooled<'a, V: Values + Send, R: 'static>(
    &Plain { call, convert, .. }: &'a Plain<V, R, R>,
    values: V,
    ctx: &'a ToolContext,
) -> BoxFuture<'a, Outcome> {
    Box::pin(blocking(ctx, Box::new(move |ctx| begin(ctx).and_then(|()| convert(call(values))))))
}

impl<V: Values, Started, R> Plain<V, Started, R> {
    pub fn returned(&self) -> Probe<R> {
        probe_type()
    }
}

impl<V: Values, Started: 'static, R: 'static> Body for Plain<V, Started, R> {
    fn start<'a>(&'a self, arguments: Arguments<'_>, invocation: Invocation<'a>) -> BoxFuture<'a, Outcome> {
        match self.signature.decode(arguments) {
            Ok(_) if invocation.is_review => answer(reviewed(true)),
            Ok(values) => (self.run)(self, values, invocation.ctx),
            Err(error) => answer(Err(error)),
        }
    }
}

#[cold]
fn answer<'a>(outcome: Outcome) -> BoxFuture<'a, Outcome> {
    Box::pin(ready(outcome))
}

#[inline]
pub fn begin(ctx: &ToolContext) -> Result<(), ToolError> {
    ctx.note_run();
    ctx.begin()
}

pub fn reviewed(needs_approval: bool) -> Outcome {
    ToolOutput::json(&needs_approval)
}

pub fn waiting(ctx: &ToolContext) {
    ctx.wait();
}

/// Runs a sync body on the blocking pool. It is boxed so that tokio's task is compiled once.
pub async fn blocking(ctx: &ToolContext, body: Box<dyn FnOnce(&ToolContext) -> Outcome + Send>) -> Outcome {
    ctx.wait();
    let ctx = ctx.clone();
    let span = tracing::Span::current();
    match tokio::task::spawn_blocking(move || span.in_scope(|| body(&ctx))).await {
        Ok(outcome) => outcome,
        Err(error) => Err(match error.try_into_panic() {
            Ok(panic) => panicked(&*panic),
            Err(_) => ToolError::cancelled("The program is shutting down. The call did not run."),
        }),
    }
}

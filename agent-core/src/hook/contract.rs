//! The trait that a host implements.

use std::any::TypeId;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use super::body::Body;
use super::draft::RequestDraft;
use super::info::RunInfo;
use crate::BoxFuture;
use crate::model::Reply;
use crate::tool::{Outcome, PendingCall, ToolError, ToolOutput, ToolSpec};

/// A policy: it observes, edits, denies or stops requests and calls. Write the methods you need, as
/// `async fn` where they give a future.
///
/// An [agent's](crate::agent::AgentBuilder::hook) hook covers all that the agent can reach. A
/// [catalog's](crate::Catalog::hook) goes wherever its tools go, and sees each under the name that it had
/// when the hook was attached.
///
/// ```
/// use agent_core::agent::{Flow, Hook, RunInfo};
/// use agent_core::tool::{PendingCall, ToolSpec};
///
/// struct Clerk;
/// struct Policy;
///
/// impl Hook for Policy {
///     fn offers(&self, tool: &ToolSpec, run: &RunInfo<'_>) -> bool {
///         tool.is_read_only() || run.get::<Clerk>().is_some()
///     }
///
///     async fn before_tool(&self, call: &mut PendingCall, _: &RunInfo<'_>) -> Flow {
///         if call.name == "refund" { Flow::Ask("Refunds are checked today.".into()) } else { Flow::Continue }
///     }
/// }
/// ```
#[allow(unused_variables, reason = "the names are the documentation")]
pub trait Hook: Send + Sync + 'static {
    /// Whether `tool` exists for this caller. One that does not is never declared, listed, found,
    /// suggested or run. It is asked often, so keep it quick.
    fn offers(&self, tool: &ToolSpec, run: &RunInfo<'_>) -> bool {
        true
    }

    /// Before each request. Edits hold for this request alone. Anything but [`Flow::Continue`] stops the
    /// run here. Before a request for a summary, only edits to the messages are taken.
    fn before_model(
        &self,
        request: &mut RequestDraft<'_>,
        run: &RunInfo<'_>,
    ) -> impl Future<Output = Flow> + Send {
        Continues
    }

    /// After each reply, before it joins the history or reaches a stream. [`Flow::Deny`] runs none of its
    /// calls, tells the model why, and asks again.
    fn after_model(&self, reply: &mut Reply, run: &RunInfo<'_>) -> impl Future<Output = Flow> + Send {
        Continues
    }

    /// Before each call whose arguments are valid, and before anyone is asked to approve it. Edited
    /// arguments are validated again. If they change afterwards, or the call waits for a person, there
    /// is a [recheck](RunInfo::is_recheck).
    fn before_tool(&self, call: &mut PendingCall, run: &RunInfo<'_>) -> impl Future<Output = Flow> + Send {
        Continues
    }

    /// Around each attempt of the body, after any approval and inside the timeout. Await `body` to run it.
    ///
    /// # Errors
    ///
    /// An error fails this attempt, as one from the tool itself does. By default it is the body's own.
    fn around_tool(
        &self,
        body: Body<'_>,
        run: &RunInfo<'_>,
    ) -> impl Future<Output = Result<ToolOutput, ToolError>> + Send {
        Unwrapped(body.into_future())
    }

    /// After each call of an offered tool, even a refused one, and before its result is cut to size.
    /// [`Flow::Deny`] withholds the result.
    fn after_tool(
        &self,
        call: &PendingCall,
        outcome: &mut Result<ToolOutput, ToolError>,
        run: &RunInfo<'_>,
    ) -> impl Future<Output = Flow> + Send {
        Continues
    }

    /// Promises that the hook hides nothing and supplies no values. Text is then streamed as it comes, and a
    /// missing value fails the start of a run.
    fn only_watches(&self) -> bool {
        false
    }

    /// Equal for what counts as one hook: the clones of an `Arc`, and the values of a type with no data.
    #[doc(hidden)]
    fn identity(&self) -> (TypeId, usize) {
        let address = if size_of_val(self) == 0 { 0 } else { std::ptr::from_ref(self).addr() };
        (TypeId::of::<Self>(), address)
    }
}

/// What a [`Hook`] wants next.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flow {
    /// Go on, with any edits.
    Continue,
    /// Refuse this step, and tell the model this reason.
    Deny(String),
    /// From `before_tool`: wait for a person, as `confirmation` does, and show them this reason. Nobody can
    /// be asked about a request, a reply or a result, so there it withholds that and stops the run.
    Ask(String),
    /// End the run, and tell the host this reason. Calls that are running finish first.
    Stop(String),
}

/// The future of a method that the hook has not written.
pub(super) struct Continues;

impl Future for Continues {
    type Output = Flow;

    fn poll(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Flow> {
        Poll::Ready(Flow::Continue)
    }
}

/// The future of an `around_tool` that the hook has not written.
pub(super) struct Unwrapped<'a>(BoxFuture<'a, Outcome>);

impl Future for Unwrapped<'_> {
    type Output = Outcome;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Outcome> {
        self.0.as_mut().poll(cx)
    }
}

/// Clones are one hook, which a call passes once at however many levels it is met.
impl<H: Hook> Hook for Arc<H> {
    fn offers(&self, tool: &ToolSpec, run: &RunInfo<'_>) -> bool {
        H::offers(self, tool, run)
    }

    fn before_model(
        &self,
        request: &mut RequestDraft<'_>,
        run: &RunInfo<'_>,
    ) -> impl Future<Output = Flow> + Send {
        H::before_model(self, request, run)
    }

    fn after_model(&self, reply: &mut Reply, run: &RunInfo<'_>) -> impl Future<Output = Flow> + Send {
        H::after_model(self, reply, run)
    }

    fn before_tool(&self, call: &mut PendingCall, run: &RunInfo<'_>) -> impl Future<Output = Flow> + Send {
        H::before_tool(self, call, run)
    }

    fn around_tool(&self, body: Body<'_>, run: &RunInfo<'_>) -> impl Future<Output = Outcome> + Send {
        H::around_tool(self, body, run)
    }

    fn after_tool(
        &self,
        call: &PendingCall,
        outcome: &mut Outcome,
        run: &RunInfo<'_>,
    ) -> impl Future<Output = Flow> + Send {
        H::after_tool(self, call, outcome, run)
    }

    fn only_watches(&self) -> bool {
        H::only_watches(self)
    }

    fn identity(&self) -> (TypeId, usize) {
        H::identity(self)
    }
}

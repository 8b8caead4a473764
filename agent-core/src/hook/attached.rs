//! A hook of any type, as an agent or a catalog holds it.

use std::any::{TypeId, type_name};
use std::borrow::Cow;
use std::sync::Arc;

use super::body::Body;
use super::contract::{Continues, Flow, Hook, Unwrapped};
use super::draft::RequestDraft;
use super::info::RunInfo;
use crate::BoxFuture;
use crate::model::Reply;
use crate::tool::{Outcome, PendingCall, ToolSpec};

#[derive(Clone)]
pub(crate) struct Attached {
    pub(crate) hook: Arc<dyn AnyHook>,
    pub(super) identity: (TypeId, usize),
    pub(super) type_name: &'static str,
    /// It has a `before_tool`.
    pub(crate) may_ask: bool,
    /// It has an `around_tool`, and does not only watch.
    pub(crate) may_supply: bool,
    /// It has an `after_model`, and does not only watch.
    pub(crate) may_hide_replies: bool,
    /// It has an `after_tool`, and does not only watch.
    pub(crate) may_hide_results: bool,
    /// The tool as it was when the hook was attached, if it has been renamed since.
    pub(crate) known_as: Option<Arc<ToolSpec>>,
    /// In a call's chain, the hooks that were attached together have one level. The outermost is 0.
    pub(super) level: usize,
    pub(super) layer: Layer,
}

/// A wrapper and the tool that it wraps make one call, which a hook judges at the outermost wrapper. This
/// says around which of them its `around_tool` and `after_tool` go: the one that it was attached to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layer {
    Outer,
    This,
    Inner,
}

impl Attached {
    pub(crate) fn new<H: Hook>(hook: H) -> Self {
        let hook = Arc::new(hook);
        let takes_part = !H::only_watches(&hook);
        Self {
            identity: H::identity(&hook),
            type_name: type_name::<H>(),
            may_ask: !gives::<Continues, _>(|| H::before_tool(never(), never(), never())),
            may_supply: takes_part
                && !gives::<Unwrapped<'_>, _>(|| H::around_tool(never(), never(), never())),
            may_hide_replies: takes_part
                && !gives::<Continues, _>(|| H::after_model(never(), never(), never())),
            may_hide_results: takes_part
                && !gives::<Continues, _>(|| H::after_tool(never(), never(), never(), never())),
            known_as: None,
            level: 0,
            layer: Layer::This,
            hook,
        }
    }

    /// The hook of a tool, as that tool's wrapper has it.
    pub(crate) fn lifted(&self) -> Self {
        Self { layer: Layer::Inner, ..self.clone() }
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        self.identity == other.identity
    }

    /// `spec`, as this hook knows the tool.
    pub(crate) fn view<'a>(&'a self, spec: &'a ToolSpec) -> &'a ToolSpec {
        self.known_as.as_deref().unwrap_or(spec)
    }

    /// `call`, under the name by which this hook knows the tool.
    pub(super) fn view_call<'a>(&self, call: &'a PendingCall) -> Cow<'a, PendingCall> {
        match &self.known_as {
            Some(spec) => Cow::Owned(PendingCall { name: spec.name.clone(), ..call.clone() }),
            None => Cow::Borrowed(call),
        }
    }
}

/// Whether a method gives the future of its default, without calling it. The futures borrow, so they have
/// no `TypeId`. Only this crate has types of these names.
fn gives<Default, Given>(_: impl FnOnce() -> Given) -> bool {
    type_name::<Given>() == type_name::<Default>()
}

fn never<T>() -> T {
    unreachable!("the closure is there for its type")
}

/// [`Hook`] with its futures boxed.
pub(crate) trait AnyHook: Send + Sync {
    fn offers(&self, tool: &ToolSpec, run: &RunInfo<'_>) -> bool;

    fn before_model<'a>(
        &'a self,
        request: &'a mut RequestDraft<'_>,
        run: &'a RunInfo<'_>,
    ) -> BoxFuture<'a, Flow>;

    fn after_model<'a>(&'a self, reply: &'a mut Reply, run: &'a RunInfo<'_>) -> BoxFuture<'a, Flow>;

    fn before_tool<'a>(&'a self, call: &'a mut PendingCall, run: &'a RunInfo<'_>) -> BoxFuture<'a, Flow>;

    fn around_tool<'a>(&'a self, body: Body<'a>, run: &'a RunInfo<'_>) -> BoxFuture<'a, Outcome>;

    fn after_tool<'a>(
        &'a self,
        call: &'a PendingCall,
        outcome: &'a mut Outcome,
        run: &'a RunInfo<'_>,
    ) -> BoxFuture<'a, Flow>;
}

impl<H: Hook> AnyHook for H {
    fn offers(&self, tool: &ToolSpec, run: &RunInfo<'_>) -> bool {
        Hook::offers(self, tool, run)
    }

    fn before_model<'a>(
        &'a self,
        request: &'a mut RequestDraft<'_>,
        run: &'a RunInfo<'_>,
    ) -> BoxFuture<'a, Flow> {
        Box::pin(Hook::before_model(self, request, run))
    }

    fn after_model<'a>(&'a self, reply: &'a mut Reply, run: &'a RunInfo<'_>) -> BoxFuture<'a, Flow> {
        Box::pin(Hook::after_model(self, reply, run))
    }

    fn before_tool<'a>(&'a self, call: &'a mut PendingCall, run: &'a RunInfo<'_>) -> BoxFuture<'a, Flow> {
        Box::pin(Hook::before_tool(self, call, run))
    }

    fn around_tool<'a>(&'a self, body: Body<'a>, run: &'a RunInfo<'_>) -> BoxFuture<'a, Outcome> {
        Box::pin(Hook::around_tool(self, body, run))
    }

    fn after_tool<'a>(
        &'a self,
        call: &'a PendingCall,
        outcome: &'a mut Outcome,
        run: &'a RunInfo<'_>,
    ) -> BoxFuture<'a, Flow> {
        Box::pin(Hook::after_tool(self, call, outcome, run))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Empty;
    struct Full;

    impl Hook for Empty {}

    impl Hook for Full {
        async fn after_model(&self, _: &mut Reply, _: &RunInfo<'_>) -> Flow {
            Flow::Continue
        }

        fn before_tool(&self, _: &mut PendingCall, _: &RunInfo<'_>) -> impl Future<Output = Flow> + Send {
            std::future::ready(Flow::Continue)
        }

        fn around_tool(&self, body: Body<'_>, _: &RunInfo<'_>) -> impl Future<Output = Outcome> + Send {
            body.into_future()
        }

        async fn after_tool(&self, _: &PendingCall, _: &mut Outcome, _: &RunInfo<'_>) -> Flow {
            Flow::Continue
        }
    }

    #[test]
    fn the_written_methods_are_told_from_the_defaults_also_through_an_arc() {
        let written =
            |hook: Attached| [hook.may_ask, hook.may_supply, hook.may_hide_replies, hook.may_hide_results];
        assert_eq!(written(Attached::new(Empty)), [false; 4]);
        assert_eq!(written(Attached::new(Arc::new(Empty))), [false; 4]);
        assert_eq!(written(Attached::new(Full)), [true; 4]);
        assert_eq!(written(Attached::new(Arc::new(Full))), [true; 4]);
    }
}

//! One call of a run: the catalog's path, with the run's hooks and links attached.

use std::pin::pin;
use std::sync::{Arc, OnceLock};

use futures_util::future::{Either, select};
use tokio::time::Instant;
use tracing::Instrument;

use super::builtin::Link;
use super::hook::AnyHook;
use super::host::Host;
use super::relay::Inner;
use super::{Flow, RunInfo, telemetry};
use crate::BoxFuture;
use crate::catalog::{Caller, Entry, Interceptor, Relay, unknown_tool};
use crate::run::{Fact, Finished, Halt, Order};
use crate::tool::{PendingCall, Role, Scope, ToolError, ToolOutput, cut};

type Outcome = Result<ToolOutput, ToolError>;

/// Who asked for a call. Only the model's can suspend the run, or be paged through.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    Model,
    Tool,
}

impl Host {
    pub(super) async fn call(self: &Arc<Self>, order: Order) -> Vec<Fact> {
        let (speaker, call) = (self.speaker(order.speaker.as_deref()), order.position);
        let Some(entry) = self.entry(speaker, &order.call.name) else {
            let error = unknown_tool(&order.call.name, std::iter::empty());
            return vec![Fact::Finished { call, finished: error.into() }];
        };
        self.perform(entry, order, Origin::Model).await
    }

    pub(super) async fn perform(
        self: &Arc<Self>,
        entry: &Entry,
        mut order: Order,
        origin: Origin,
    ) -> Vec<Fact> {
        let (speaker, call) = (self.speaker(order.speaker.as_deref()), order.position);
        let link = matches!(entry.spec.role, Role::BuiltIn | Role::Delegate)
            .then(|| Link::new(self, &mut order, origin));
        let inner = (entry.spec.role == Role::Caller).then(|| Inner::new(self, &order));
        let scope = match (&link, &inner) {
            (Some(link), _) => self.scope_with(link.clone()),
            (_, Some(inner)) => self.scope_with::<Arc<dyn Relay>>(inner.clone()),
            _ => self.scope.clone(),
        };
        let supervisor = Supervisor {
            host: self,
            hooks: self.hooks(speaker),
            info: self.info(speaker, order.cycle, order.usage),
            link: link.as_deref(),
            can_defer: origin == Origin::Model && (self.scope.approver.is_some() || self.wishes.suspends),
            can_page: origin == Origin::Model
                && !self.wishes.forgets_cut_results
                && speaker.0.toolbox.catalog.get(cut::PAGER).is_none(),
            deferred: OnceLock::new(),
            stopped: OnceLock::new(),
        };
        let caller = Caller {
            scope: Some(scope),
            call_id: Some(order.call.id.as_str().into()),
            key: order.key,
            interceptor: Some(&supervisor),
            decision: order.decision.as_ref(),
        };

        let (span, began) = (telemetry::call_span(speaker, &entry.spec, &order.call), Instant::now());
        let outcome = entry.call(&order.call.arguments, &caller).instrument(span.clone()).await;
        let time = began.elapsed();

        let mut facts = Vec::from_iter(
            supervisor.stopped.get().map(|reason| Fact::Halted(Halt::by_hook(reason.clone()))),
        );
        facts.extend(inner.iter().flat_map(|inner| inner.facts()));
        let (effect, delegated) = link.as_deref().map(Link::take).unwrap_or_default();
        facts.extend(delegated.map(|run| Fact::Delegated { call, run }));
        facts.push(match supervisor.deferred.get() {
            Some(request) => Fact::Asked { call, request: request.clone().within(order.decision_time) },
            None if supervisor.is_waiting() => Fact::Parked { call },
            None => {
                telemetry::call_ended(&span, speaker, &entry.spec, &outcome, time);
                Fact::Finished { call, finished: Finished { outcome, time, effect } }
            }
        });
        facts
    }

    fn scope_with<T: Send + Sync + 'static>(&self, link: T) -> Arc<Scope> {
        let mut scope = Scope::clone(&self.scope);
        scope.values.insert(link);
        Arc::new(scope)
    }
}

struct Supervisor<'a> {
    host: &'a Host,
    hooks: Vec<&'a dyn AnyHook>,
    info: RunInfo<'a>,
    link: Option<&'a Link>,
    can_defer: bool,
    /// False when one of the user's tools has the pager's name.
    can_page: bool,
    /// What a person has to decide about.
    deferred: OnceLock<PendingCall>,
    /// Why a hook stopped the run.
    stopped: OnceLock<String>,
}

impl Supervisor<'_> {
    fn is_waiting(&self) -> bool {
        self.deferred.get().is_some() || self.link.is_some_and(Link::is_parked)
    }

    async fn hooks_before(&self, call: &mut PendingCall) -> Result<(), ToolError> {
        for hook in &self.hooks {
            match hook.before_tool(call, &self.info).await {
                Flow::Continue => {}
                Flow::Deny(reason) => return Err(ToolError::denied(&reason)),
                Flow::Stop(reason) => {
                    let _ = self.stopped.set(reason);
                    return Err(ToolError::never_ran());
                }
            }
        }
        Ok(())
    }

    async fn hooks_after(&self, call: &PendingCall, outcome: &mut Outcome) {
        for hook in &self.hooks {
            match hook.after_tool(call, outcome, &self.info).await {
                Flow::Continue => {}
                Flow::Deny(reason) => withhold(outcome, &reason),
                Flow::Stop(reason) => drop(self.stopped.set(reason)),
            }
        }
    }
}

fn withhold(outcome: &mut Outcome, reason: &str) {
    let what =
        if outcome.is_ok() { "The call ran, but its result" } else { "The call failed, and its error" };
    *outcome = Err(ToolError::forbidden(format!("{what} was withheld. {reason}").trim_end()));
}

impl Interceptor for Supervisor<'_> {
    fn has_hooks(&self) -> bool {
        !self.hooks.is_empty()
    }

    fn before<'a>(&'a self, call: &'a mut PendingCall) -> BoxFuture<'a, Result<(), ToolError>> {
        Box::pin(async move {
            let checked = self.host.scope.unless_cancelled(self.hooks_before(call)).await;
            checked.unwrap_or_else(|| Err(ToolError::never_ran()))
        })
    }

    fn after<'a>(&'a self, call: &'a PendingCall, outcome: &'a mut Outcome) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            if self.is_waiting() {
                return;
            }
            let (hooks, cancelled) = (self.hooks_after(call, outcome), self.host.scope.cancelled());
            let is_unchecked = matches!(select(pin!(hooks), pin!(cancelled)).await, Either::Right(_));
            // A hook may be there to take something out of the result.
            if is_unchecked && outcome.is_ok() {
                withhold(outcome, "The run was cancelled before it was checked.");
            }
        })
    }

    fn defer(&self, call: &PendingCall) -> bool {
        self.can_defer && self.deferred.set(call.clone()).is_ok()
    }

    fn keep(&self, whole: &Arc<str>, page_size: usize) -> Option<String> {
        self.can_page.then(|| self.host.kept.keep(whole, page_size))?
    }
}

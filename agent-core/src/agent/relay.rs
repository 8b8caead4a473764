//! The calls that a tool makes of others during a run, as a script does.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Event;
use super::call::Origin;
use super::host::Host;
use crate::BoxFuture;
use crate::catalog::{Entry, Relay};
use crate::message::ToolCall;
use crate::model::Usage;
use crate::run::{Fact, Finished, Halt, Limits, Order, record_of};
use crate::tool::{ToolError, ToolOutput};

/// Serves one call of a tool that calls others.
pub(super) struct Inner {
    host: Arc<Host>,
    outer: Order,
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    calls: usize,
    usage: Usage,
    succeeded: BTreeSet<String>,
    halt: Option<Halt>,
}

impl Inner {
    pub(super) fn new(host: &Arc<Host>, outer: &Order) -> Arc<Self> {
        let tally = Mutex::new(Tally { succeeded: outer.succeeded.clone(), ..Tally::default() });
        Arc::new(Self { host: host.clone(), outer: outer.clone(), tally })
    }

    /// What the run has to know of these calls.
    pub(super) fn facts(&self) -> impl Iterator<Item = Fact> {
        let Tally { calls, usage, succeeded, halt } = std::mem::take(&mut *self.tally());
        std::iter::once(Fact::Relayed { calls, usage, succeeded }).chain(halt.map(Fact::Halted))
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.tally.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn admit(&self, entry: &Entry, arguments: &str) -> Result<Order, ToolError> {
        let (mut tally, outer) = (self.tally(), &self.outer);
        let allowance = outer.allowance.filter(|allowance| tally.calls < allowance.tool_calls);
        let allowance = allowance.ok_or_else(ToolError::over_limit)?;
        if tally.halt.is_some() {
            return Err(ToolError::never_ran());
        }
        tally.calls += 1;
        if let Some(after) = entry.spec.after().filter(|after| !tally.succeeded.contains(*after)) {
            return Err(ToolError::locked(after));
        }
        let tokens = allowance.tokens.saturating_sub(tally.usage.total_tokens());
        let left = Limits { tool_calls: allowance.tool_calls - tally.calls, tokens, ..allowance };
        Ok(Order {
            call: ToolCall::new(format!("{}/{}", outer.call.id, tally.calls), entry.spec.name(), arguments),
            key: outer.key.nested().derive(tally.calls),
            decision: None,
            allowance: Some(left),
            succeeded: tally.succeeded.clone(),
            ..outer.clone()
        })
    }

    fn absorb(&self, name: &str, facts: Vec<Fact>) -> Finished {
        let (mut tally, mut ending) = (self.tally(), None);
        for fact in facts {
            match fact {
                Fact::Halted(halt) => tally.halt = Some(halt),
                Fact::Finished { finished, .. } => ending = Some(finished),
                Fact::Delegated { run, .. } => {
                    tally.calls += run.calls_used;
                    tally.usage += run.metrics.usage;
                }
                Fact::Relayed { calls, usage, .. } => {
                    tally.calls += calls;
                    tally.usage += usage;
                }
                _ => {}
            }
        }
        let finished = ending.unwrap_or_else(|| ToolError::lost().into());
        tally.succeeded.extend(finished.outcome.is_ok().then(|| name.to_owned()));
        finished
    }
}

impl Relay for Inner {
    fn call<'a>(
        &'a self,
        entry: &'a Entry,
        arguments: &'a str,
    ) -> BoxFuture<'a, Result<ToolOutput, ToolError>> {
        Box::pin(async move {
            let order = self.admit(entry, arguments)?;
            let (call, events) =
                (order.call.clone(), self.host.events.nested(&self.outer.call.id, &self.outer.call.name));
            events.send(|| Event::CallStarted(call.clone())).await;
            let finished = self.absorb(&call.name, self.host.perform(entry, order, Origin::Tool).await);
            events
                .send(|| Event::CallFinished(record_of(call, finished.clone(), None, self.outer.cycle)))
                .await;
            finished.outcome
        })
    }
}

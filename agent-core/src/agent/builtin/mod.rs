//! The loop's own tools. They take the call path like any other, and reach their run through a [`Link`].

mod answer;
mod delegate;
pub(super) mod handoff;
pub(super) mod pager;
pub(super) mod search;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::Value;

pub(super) use self::answer::Answer;
use super::Agent;
use super::call::Origin;
use super::event::Events;
use super::host::Host;
use crate::run::{Effect, Kept, Limits, Order, State};
use crate::store::Journal;
use crate::tool::{Role, ToolContext, ToolError, ToolSpec};

/// What one call of a built-in tool gets from its run, and leaves for it.
pub(super) struct Link {
    kept: Kept,
    events: Events,
    journal: Option<Arc<Journal>>,
    suspends: bool,
    allowance: Option<Limits>,
    left: Mutex<(Option<Effect>, Option<Box<State>>)>,
    is_parked: AtomicBool,
}

impl Link {
    pub(super) fn new(host: &Host, order: &mut Order, origin: Origin) -> Arc<Self> {
        Arc::new(Self {
            kept: host.kept.clone(),
            events: host.events.clone(),
            journal: host.journal.clone().filter(|_| origin == Origin::Model),
            suspends: host.wishes.suspends && origin == Origin::Model,
            allowance: order.allowance,
            left: Mutex::new((None, order.delegated.take())),
            is_parked: AtomicBool::new(false),
        })
    }

    fn of(ctx: &ToolContext) -> Result<&Arc<Self>, ToolError> {
        ctx.get().ok_or_else(|| ToolError::hidden("a tool of the loop was called outside a run"))
    }

    fn left(&self) -> MutexGuard<'_, (Option<Effect>, Option<Box<State>>)> {
        self.left.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn cause(&self, effect: Effect) {
        self.left().0 = Some(effect);
    }

    /// What the call does to the run, and how far the agent that it asked has come.
    pub(super) fn take(&self) -> (Option<Effect>, Option<Box<State>>) {
        std::mem::take(&mut self.left())
    }

    pub(super) fn is_parked(&self) -> bool {
        self.is_parked.load(Ordering::Relaxed)
    }
}

/// The spec of a tool that changes nothing outside its run.
fn spec(name: &str, description: &str, schema: Value) -> ToolSpec {
    let mut spec = ToolSpec::new(name, description, schema).read_only();
    spec.role = Role::BuiltIn;
    spec
}

/// The name and description by which another agent knows `agent`.
fn introduction(agent: &Agent) -> Result<(&str, &str), &'static str> {
    let description = agent.0.options.description.as_deref().filter(|text| !text.trim().is_empty());
    agent
        .name()
        .zip(description)
        .ok_or("an agent that others use needs both `.name(..)` and `.description(..)`")
}

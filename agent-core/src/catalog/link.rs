//! The seam between a call and whatever made it: its hooks, its approvals and its run.

use std::any::Any;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Entry, Guard, InnerCall};
use crate::BoxFuture;
use crate::hook::{CallHooks, HookStop};
use crate::tool::{Decided, Outcome, PendingCall, ToolContext, ToolError};

/// The tools that a person has approved for good: the fingerprint of each, by its name.
pub(crate) type Approvals = BTreeMap<String, String>;

/// All that a call of a model, and the calls that it leads to, can ask of their run.
pub(crate) trait RunHandle: Any + Send + Sync {
    /// Makes a call for a tool, under the run's limits and with its events.
    fn call_inner<'a>(&'a self, call: InnerCall<'a>) -> BoxFuture<'a, Outcome>;

    /// Records a decision about such a call. Nothing may be done on it if this fails.
    fn record<'a>(
        &'a self,
        call: &'a PendingCall,
        decided: &'a Decided,
    ) -> BoxFuture<'a, Result<(), ToolError>>;

    /// Takes effect if the call succeeds.
    fn effect(&self, effect: Effect);

    /// The whole text of a result that was cut, and how much of it one page may have.
    fn full_result(&self, id: &str) -> Option<(Arc<str>, usize)>;

    /// Whether the agent that the call asked waits for a person.
    fn is_parked(&self) -> bool;
}

/// What one of the loop's own tools does to the run when it succeeds.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Effect {
    /// The typed answer, as JSON.
    Answer(String),
    /// The agent of this name takes over.
    Handoff(String),
    /// These tools are offered from now on.
    Load(Vec<String>),
}

/// What a call that is not plain has beside its context.
pub(crate) struct Link {
    pub(crate) entry: Arc<Entry>,
    pub(crate) hooks: CallHooks,
    pub(crate) run: Option<Arc<dyn RunHandle>>,
    pub(crate) decision_time: Option<Duration>,
    pub(crate) guard: Option<Guard>,
    /// A tool made the call, and not a model or the host.
    pub(crate) is_inner: bool,
    /// A wrapper made the call, so its hooks have judged it before.
    pub(super) is_passed_on: bool,
    has_passed_on: AtomicBool,
    shared: Arc<Shared>,
    /// What was allowed of this call, until the tool that it wraps is called with just that.
    cleared: Mutex<Option<Cleared>>,
}

/// One for a call and all that it leads to.
#[derive(Default)]
struct Shared {
    approvals: Mutex<Approvals>,
    stop: OnceLock<HookStop>,
}

pub(super) struct Cleared {
    pub(super) arguments: String,
    pub(super) is_approved: bool,
    pub(super) askers: Vec<String>,
}

impl Link {
    pub(crate) fn new(entry: &Arc<Entry>, outer: &CallHooks, run: Option<Arc<dyn RunHandle>>) -> Self {
        Self {
            entry: entry.clone(),
            hooks: outer.and(&entry.hooks),
            run,
            decision_time: None,
            guard: None,
            is_inner: false,
            is_passed_on: false,
            has_passed_on: AtomicBool::new(false),
            shared: Arc::default(),
            cleared: Mutex::default(),
        }
    }

    /// For a call that this one makes of `entry`.
    pub(super) fn inner(&self, entry: &Arc<Entry>) -> Self {
        let mut link = Self {
            decision_time: self.decision_time,
            guard: self.guard.as_ref().map(|guard| Guard::new(guard.so_far())),
            is_inner: true,
            shared: self.shared.clone(),
            ..Self::new(entry, &self.hooks, self.run.clone())
        };
        if self.entry.wraps(entry)
            && let Some(hooks) = self.hooks.passed_on(&entry.hooks)
        {
            link.hooks = hooks;
            link.is_passed_on = true;
        }
        link
    }

    pub(super) fn pass_on(&self) {
        self.has_passed_on.store(true, Ordering::Relaxed);
    }

    pub(super) fn has_passed_on(&self) -> bool {
        self.has_passed_on.load(Ordering::Relaxed)
    }

    pub(crate) fn approvals(&self) -> MutexGuard<'_, Approvals> {
        self.shared.approvals.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn stop(&self, stop: HookStop) {
        self.shared.stop.get_or_init(|| stop);
    }

    /// Why a hook stopped this call or one that it led to, if one did.
    pub(crate) fn stopped(&self) -> Option<&HookStop> {
        self.shared.stop.get()
    }

    pub(super) fn cleared(&self) -> MutexGuard<'_, Option<Cleared>> {
        self.cleared.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl ToolContext {
    pub(crate) fn link(&self) -> Option<&Link> {
        self.link.as_ref()?.downcast_ref()
    }

    /// For the loop's own tools.
    pub(crate) fn run(&self) -> Result<&dyn RunHandle, ToolError> {
        let run = self.link().and_then(|link| link.run.as_deref());
        run.ok_or_else(|| ToolError::hidden("a tool of the loop was called outside a run"))
    }
}

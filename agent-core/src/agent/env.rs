//! What a run has that is not data: its agents, the host's values, and whom to tell.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select;

use super::builtin::{Answer, pager};
use super::definition::Agent;
use super::deltas::Partial;
use super::event::Events;
use super::inbox::Inbox;
use super::model_hooks::ModelHooks;
use crate::catalog::{Entry, Link};
use crate::hook::{CallHooks, Place};
use crate::model::{ToolChoice, Usage};
use crate::store::Journal;
use crate::tool::{Cancel, Decided, PendingCall, Scope, ToolContext, ToolError, cut};

/// Carries out the steps of one run. Its model requests are in `request`, and its calls in `call`.
pub(super) struct RunEnv {
    pub(super) root: Agent,
    pub(super) scope: Arc<Scope>,
    pub(super) events: Events,
    pub(super) options: RunOptions,
    pub(super) partial: Partial,
    #[cfg(feature = "_http")]
    pub(super) last_sent: crate::model::LastSent,
    pub(super) journal: Option<Arc<Journal>>,
    /// The call that asked the agent, if it is being used as a tool.
    pub(super) asked_by: Option<ToolContext>,
    /// The host's own, which unlike the scope's is not thrown when the time is up.
    pub(super) outer_cancel: Option<Cancel>,
}

/// What one run asks for beyond its agent's options.
#[derive(Default)]
pub(super) struct RunOptions {
    pub(super) system: String,
    pub(super) tool_choice: ToolChoice,
    pub(super) answer: Option<Answer>,
    /// A call that needs a person can wait for one, even without a callback.
    pub(super) suspends: bool,
    /// Its state goes to another process at each step, so a cut result is kept only up to this many bytes.
    pub(super) travels: Option<usize>,
    pub(super) inbox: Option<Inbox>,
}

impl RunEnv {
    /// Gives the run a cancellation of its own, so that ending it does not throw the caller's.
    pub(super) fn new(root: Agent, mut scope: Scope, events: Events, options: RunOptions) -> Self {
        let outer_cancel = scope.cancel.take();
        scope.cancel = Some(outer_cancel.as_ref().map(Cancel::child).unwrap_or_default());
        scope.progress = events.progress_sink().or(scope.progress);
        Self {
            root,
            scope: Arc::new(scope),
            events,
            options,
            partial: Partial::default(),
            #[cfg(feature = "_http")]
            last_sent: Default::default(),
            journal: None,
            asked_by: None,
            outer_cancel,
        }
    }

    /// The agent whose turn it is.
    pub(super) fn active_agent(&self, name: Option<&str>) -> &Agent {
        let handed_to =
            name.and_then(|name| self.root.team().into_iter().find(|agent| agent.name() == Some(name)));
        handed_to.unwrap_or(&self.root)
    }

    pub(super) fn entry<'a>(&'a self, agent: &'a Agent, name: &str) -> Option<&'a Arc<Entry>> {
        let own = || [self.options.answer.as_ref().map(|answer| &answer.entry), Some(pager::entry())];
        let listed = agent.0.toolbox.catalog.entry(name);
        listed.or_else(|| own().into_iter().flatten().find(|entry| entry.spec.name == name))
    }

    pub(super) fn can_ask(&self) -> bool {
        self.scope.approver.is_some() || self.options.suspends
    }

    pub(super) fn outer_link(&self) -> Option<&Link> {
        self.asked_by.as_ref()?.link()
    }

    /// The hooks that every call of `agent` passes before its tool's own. Those of the agent that was run
    /// stay in force after a handoff.
    pub(super) fn call_hooks(&self, agent: &Agent, cycle: usize, usage: Usage) -> CallHooks {
        let outer = self.outer_link().map(|link| &link.hooks);
        let mut hooks = hooks_of(&self.root, agent, outer.unwrap_or(&CallHooks::default()));
        hooks.place = Place { agent: agent.name().map(str::to_owned), cycle, usage };
        hooks
    }

    /// Whether [`call_hooks`](Self::call_hooks) would have anything to say.
    pub(super) fn has_call_hooks(&self, agent: &Agent) -> bool {
        self.asked_by.is_some() || !self.root.0.options.hooks.is_empty() || !agent.0.options.hooks.is_empty()
    }

    pub(super) fn model_hooks<'a>(&'a self, agent: &'a Agent) -> ModelHooks<'a> {
        let mut hooks = ModelHooks::default();
        let answer = self.options.answer.as_ref().map(|answer| answer.entry.spec.name());
        let own = [cut::PAGER, answer.unwrap_or(cut::PAGER)];
        let handed_to = Some(agent).filter(|agent| !Arc::ptr_eq(&agent.0, &self.root.0));
        let agents = || std::iter::once(&self.root).chain(handed_to);
        agents().for_each(|each| hooks.add_agent(&each.0.options.hooks, &agent.0.toolbox.hooks, &own));
        agents().for_each(|each| hooks.add_catalog(&each.0.toolbox.hooks));
        hooks
    }

    /// An agent that a script asks has no record of its own, so the script's call keeps its decisions.
    pub(super) async fn pass_decision_up(
        &self,
        call: &PendingCall,
        decided: &Decided,
    ) -> Result<(), ToolError> {
        let Some(asked_by) = self.asked_by.as_ref().filter(|_| !decided.decision.is_deferral()) else {
            return Ok(());
        };
        let Some(run) = asked_by.link().filter(|link| link.is_inner).and_then(|link| link.run.as_ref())
        else {
            return Ok(());
        };
        let id = format!("{}/{}", asked_by.call_id().unwrap_or_default(), call.id);
        run.record(&PendingCall { id, ..call.clone() }, decided).await
    }

    /// Cancels the run once `time` is up, and lets `work` say how it ended.
    pub(super) async fn within<T>(&self, time: Duration, work: impl Future<Output = T>) -> T {
        let watchdog = async {
            tokio::time::sleep(time).await;
            self.cancel();
            std::future::pending().await
        };
        select(pin!(work), pin!(watchdog)).await.factor_first().0
    }

    pub(super) fn cancel(&self) {
        self.scope.cancel.iter().for_each(Cancel::cancel);
    }
}

fn hooks_of(root: &Agent, active: &Agent, outer: &CallHooks) -> CallHooks {
    let hooks = outer.and(&root.0.options.hooks);
    if Arc::ptr_eq(&root.0, &active.0) { hooks } else { hooks.and(&active.0.options.hooks) }
}

impl RunOptions {
    /// Why `root` cannot run like this, under the `outer` hooks and with the values in `scope`, if it cannot.
    pub(super) fn fault(&self, root: &Agent, outer: &CallHooks, scope: &Scope) -> Option<String> {
        let team = root.team();
        for agent in team.iter().filter(|agent| !agent.0.toolbox.needy.is_empty()) {
            let hooks = hooks_of(root, agent, outer);
            if let Some(unmet) =
                agent.0.toolbox.needy.iter().find_map(|entry| entry.unmet_need(&hooks, scope))
            {
                return Some(unmet.to_string());
            }
        }
        if let ToolChoice::Tool(name) = &self.tool_choice
            && root.0.toolbox.catalog.get(name).is_none()
        {
            return Some(format!("the tool choice names {name:?}, which is not one of the agent's tools"));
        }
        let answer = &self.answer.as_ref()?.entry;
        team.iter().find_map(|agent| {
            let name = &answer.spec.name;
            if agent.0.toolbox.catalog.get(name).is_some() {
                return Some(format!(
                    "a typed answer needs the name `{name}`, which a tool has: rename that tool"
                ));
            }
            let checked =
                agent.0.model.check(std::slice::from_ref(&answer.declaration), &agent.0.options.settings);
            checked.err().map(|error| error.to_string())
        })
    }
}

//! What a run has that is not data: its agents, the host's values, and whom to tell.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select;

use super::builtin::{Answer, pager};
use super::event::Events;
use super::hook::AnyHook;
use super::{Agent, RunInfo};
use crate::catalog::Entry;
use crate::model::{ToolChoice, Usage};
use crate::run::Kept;
use crate::store::Journal;
use crate::tool::Scope;

/// Carries out the steps of one run. Its model requests are in `ask`, and its calls in `call`.
pub(super) struct Host {
    pub(super) root: Agent,
    pub(super) scope: Arc<Scope>,
    pub(super) events: Events,
    pub(super) kept: Kept,
    pub(super) wishes: Wishes,
    pub(super) journal: Option<Arc<Journal>>,
}

/// What one run asks for beyond its agent's options.
#[derive(Default)]
pub(super) struct Wishes {
    pub(super) system: String,
    pub(super) tool_choice: ToolChoice,
    pub(super) answer: Option<Answer>,
    /// A call that needs a person can wait for one, even without a callback.
    pub(super) suspends: bool,
    /// Its next step may be in another process, so the model cannot page through a result.
    pub(super) forgets_cut_results: bool,
}

impl Host {
    /// Gives the run a cancellation of its own, so that ending it does not throw the caller's.
    pub(super) fn new(
        root: Agent,
        mut scope: Scope,
        events: Events,
        kept: Kept,
        wishes: Wishes,
        journal: Option<Arc<Journal>>,
    ) -> Arc<Self> {
        scope.cancel = Some(scope.cancel.map(|outer| outer.child()).unwrap_or_default());
        scope.progress = events.progress_sink().or(scope.progress);
        Arc::new(Self { root, scope: Arc::new(scope), events, kept, wishes, journal })
    }

    /// The agent whose turn it is.
    pub(super) fn speaker(&self, name: Option<&str>) -> &Agent {
        let handed_to =
            name.and_then(|name| self.root.team().into_iter().find(|agent| agent.name() == Some(name)));
        handed_to.unwrap_or(&self.root)
    }

    /// The hooks of the agent that was run stay in force after a handoff.
    pub(super) fn hooks<'a>(&'a self, speaker: &'a Agent) -> Vec<&'a dyn AnyHook> {
        let handed_to = Some(speaker).filter(|speaker| !Arc::ptr_eq(&speaker.0, &self.root.0));
        let agents = [Some(&self.root), handed_to].into_iter().flatten();
        agents.flat_map(|agent| &agent.0.options.hooks).map(AsRef::as_ref).collect()
    }

    pub(super) fn entry<'a>(&'a self, speaker: &'a Agent, name: &str) -> Option<&'a Entry> {
        let own = [self.wishes.answer.as_ref().map(|answer| &answer.entry), Some(pager::entry())];
        let listed = speaker.0.toolbox.catalog.entry(name).map(AsRef::as_ref);
        listed.or_else(|| own.into_iter().flatten().find(|entry| entry.spec.name == name))
    }

    pub(super) fn info<'a>(&'a self, speaker: &'a Agent, cycle: usize, usage: Usage) -> RunInfo<'a> {
        RunInfo { scope: &self.scope, agent: speaker.name(), cycle, usage }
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
        self.scope.cancel.iter().for_each(crate::tool::Cancel::cancel);
    }
}

impl Wishes {
    /// Why `agent` cannot run like this with the values in `scope`, if it cannot.
    pub(super) fn fault(&self, agent: &Agent, scope: &Scope) -> Option<String> {
        let team = agent.team();
        let mut needs = team.iter().flat_map(|agent| &agent.0.toolbox.needs);
        if let Some((need, tool)) = needs.find(|(need, _)| !scope.values.meet(*need)) {
            return Some(need.unmet_for(tool).to_string());
        }
        if let ToolChoice::Tool(name) = &self.tool_choice
            && agent.0.toolbox.catalog.get(name).is_none()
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

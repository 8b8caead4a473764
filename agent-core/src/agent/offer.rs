//! The tools that one request offers, and so the calls that its reply may make.

use std::borrow::Cow;
use std::sync::Arc;

use super::builtin::{pager, search};
use super::definition::Agent;
use super::env::RunEnv;
use crate::catalog::{Entry, Viewer, unknown_tool};
use crate::hook::{CallHooks, RequestDraft};
use crate::message::ToolCall;
use crate::model::{Reply, ToolChoice};
use crate::run::{CallPolicy, Contracts, State};
use crate::snapshot::contract_of;
use crate::tool::{Confirmation, Role, ToolError, cut};

pub(super) struct Offer<'a> {
    env: &'a RunEnv,
    agent: &'a Agent,
    state: &'a State,
    /// `None` where no tool is under a hook. Boxed, so that such a run carries no room for them.
    hooks: Option<Box<CallHooks>>,
    /// The tools that come `after` another, and that their own `allow_if` or `one_of` has withdrawn.
    withdrawn: Vec<&'a str>,
}

impl<'a> Offer<'a> {
    pub(super) fn new(env: &'a RunEnv, agent: &'a Agent, state: &'a State) -> Self {
        let has_hooks = env.has_call_hooks(agent) || !agent.0.toolbox.hooks.is_empty();
        let cycle = state.metrics.total_cycles + 1;
        let hooks = has_hooks.then(|| Box::new(env.call_hooks(agent, cycle, state.metrics.usage)));
        Self { env, agent, state, hooks, withdrawn: Vec::new() }
    }

    /// Gives `draft` its tools and its choice among them.
    pub(super) fn declare(&self, draft: &mut RequestDraft<'a>) {
        let Self { env, agent, state, .. } = *self;
        let toolbox = &agent.0.toolbox;
        // A choice that forces a call would never let the model answer if it held after that call.
        draft.tool_choice = match &env.options.tool_choice {
            choice if state.records.is_empty() || *choice == ToolChoice::None => choice.clone(),
            _ => ToolChoice::Auto,
        };
        let answer = env.options.answer.as_ref().map(|answer| &answer.entry.declaration);
        let chosen = match &draft.tool_choice {
            ToolChoice::Tool(name) => toolbox.catalog.entry(name).map(|entry| &entry.declaration),
            _ => None,
        };
        let pager = (!state.full_results.is_empty()).then(|| &pager::entry().declaration);
        let extra: Vec<_> = [answer, pager, chosen].into_iter().flatten().collect();
        draft.tools = toolbox.offer(&state.conversation, &extra);
    }

    /// Has the model give its typed answer now, where nothing else is left for it to do.
    pub(super) fn force_answer(&self, draft: &mut RequestDraft<'_>) {
        let Self { env, agent, state, .. } = *self;
        let answer = env.options.answer.as_ref().map(|answer| &answer.entry.declaration);
        let has_nothing_else = draft.tools.len() == 1 && agent.0.options.settings.hosted_tools.is_empty();
        if let Some(answer) = answer
            && (state.was_corrected || has_nothing_else || draft.tool_choice == ToolChoice::None)
        {
            draft.tool_choice = ToolChoice::Tool(answer.name().to_owned());
        }
    }

    /// Takes in what the hooks withheld from `draft`, which a description may still name.
    pub(super) async fn withhold(&mut self, draft: &mut RequestDraft<'_>) -> Result<(), ToolError> {
        let Some(hooks) = self.hooks.as_mut().filter(|_| !draft.withheld.is_empty()) else { return Ok(()) };
        hooks.withheld.extend(draft.withheld.iter().cloned());
        self.keep_offered(draft).await
    }

    pub(super) fn depends_on_caller(&self) -> bool {
        self.hooks.is_some() || self.agent.0.toolbox.depends_on_caller
    }

    /// Leaves `draft` with the tools that are for this caller, as that caller is to be shown them.
    pub(super) async fn keep_offered(&mut self, draft: &mut RequestDraft<'_>) -> Result<(), ToolError> {
        let Self { env, agent, .. } = *self;
        let no_hooks = CallHooks::default();
        let hooks = self.hooks.as_deref().unwrap_or(&no_hooks);
        let viewer = Viewer::new(hooks, Some(env.scope.clone()));
        // Made at the first difference, since most requests have none.
        let mut shown: Option<Vec<_>> = None;
        for (position, tool) in draft.tools.iter().enumerate() {
            let Some(entry) = env.entry(agent, tool.name()) else { continue };
            let view = viewer.view(entry).await.map_err(|error| match error.cause() {
                Some(cause) if !error.is_unmet_need() => {
                    ToolError::hidden(format!("`{}`: {cause}", tool.name()))
                }
                _ => error,
            })?;
            // The start of the run could not tell whether this caller would be allowed.
            if view.is_some()
                && entry.spec.safeguards.allow_if
                && let Some(unmet) = entry.unmet_need_once_allowed(hooks, &env.scope)
            {
                return Err(ToolError::hidden(unmet));
            }
            match view.map(|view| view.declaration(entry)) {
                Some(None) => shown.iter_mut().for_each(|shown| shown.push(tool.clone())),
                other => {
                    shown.get_or_insert_with(|| draft.tools[..position].to_vec()).extend(other.flatten())
                }
            }
        }
        if let Some(shown) = shown {
            draft.tools = Cow::Owned(shown);
        }
        for follower in &agent.0.toolbox.restricted_followers {
            if viewer.permission(follower).await?.is_none() {
                self.withdrawn.push(follower.spec.name());
            }
        }
        Ok(())
    }

    fn offered(&self, name: &str) -> Option<&'a Arc<Entry>> {
        let is_offered = |entry: &&Arc<Entry>| {
            self.hooks.as_ref().is_none_or(|hooks| entry.is_offered(hooks, &self.env.scope))
        };
        self.env.entry(self.agent, name).filter(is_offered).filter(|_| !self.withdrawn.contains(&name))
    }

    /// A model can call only what it was offered.
    pub(super) fn admit(
        &self,
        draft: &RequestDraft<'_>,
        call: &ToolCall,
        position: usize,
    ) -> Result<CallPolicy, ToolError> {
        let toolbox = &self.agent.0.toolbox;
        match &draft.tool_choice {
            ToolChoice::None => {
                return Err(ToolError::forbidden("No tool may be called now. Answer in words."));
            }
            ToolChoice::Tool(chosen) if *chosen != call.name => {
                return Err(ToolError::forbidden(format!("Only {chosen} may be called now.")));
            }
            _ => {}
        }
        let entry = match &draft.tools {
            Cow::Borrowed(_) => toolbox.catalog.entry(&call.name),
            Cow::Owned(_) if draft.tools().any(|name| name == call.name) => {
                self.env.entry(self.agent, &call.name)
            }
            // The machine refuses a locked tool, and says what unlocks it.
            Cow::Owned(_) if toolbox.hides(&call.name, &self.state.conversation) => self.offered(&call.name),
            Cow::Owned(_) => None,
        };
        if let Some(entry) = entry {
            return Ok(self.policy(entry, position));
        }
        // The marker of a cut result can outlive the rest of that result.
        if call.name == cut::PAGER && toolbox.catalog.get(cut::PAGER).is_none() {
            return Err(pager::gone());
        }
        let error = unknown_tool(&call.name, draft.tools());
        if draft.tools().any(|name| name == search::NAME) && toolbox.is_searched() {
            return Err(ToolError::not_found(format!(
                "{error} Other tools are found with {}.",
                search::NAME
            )));
        }
        Err(error)
    }

    fn policy(&self, entry: &Entry, position: usize) -> CallPolicy {
        let spec = &entry.spec;
        let followers = self.agent.0.toolbox.catalog.followers(&spec.name).iter();
        let delegates = entry.role == Role::SubAgent || !entry.callees.is_empty();
        let hooks = self.hooks.as_ref().filter(|_| delegates || spec.name == search::NAME);
        CallPolicy {
            after: spec.after.clone(),
            unlocks: followers.filter(|follower| self.offered(follower).is_some()).cloned().collect(),
            lane: (!spec.is_concurrent()).then_some(0),
            writes: !spec.is_read_only(),
            // No body runs in this process for an external call.
            repeatable: spec.is_idempotent() || spec.is_external(),
            always_asks: spec.always_asks(),
            retries: spec.retries(),
            longest: spec.longest_call(),
            delegates,
            asks_early: position > 0 && !spec.is_concurrent() && self.may_ask_early(entry),
            withheld: hooks.map(|hooks| hooks.withheld.clone()).unwrap_or_default(),
        }
    }

    /// What the tools of `reply` promise now, where a later build may be the one to make its calls.
    pub(super) fn contracts(&self, reply: &Reply) -> Contracts {
        let mut contracts = Contracts::new();
        if self.env.options.suspends {
            let called = reply.tool_calls().filter_map(|call| self.agent.0.toolbox.catalog.entry(&call.name));
            // A run that travels is never resumed, so there a contract only guards an approval.
            for entry in called.filter(|entry| self.env.options.travels.is_none() || self.may_ask(entry)) {
                contracts.entry(entry.spec.name.clone()).or_insert_with(|| contract_of(&entry.spec));
            }
        }
        contracts
    }

    fn may_ask(&self, entry: &Entry) -> bool {
        entry.spec.confirmation != Confirmation::Never
            || (self.state.is_guarded && entry.acts())
            || entry.hooks.iter().any(|attached| attached.may_ask)
            || self.hooks.as_ref().is_some_and(|hooks| hooks.any(|attached| attached.may_ask))
    }

    fn may_ask_early(&self, entry: &Entry) -> bool {
        // An earlier write can change what a preview shows.
        self.may_ask(entry) && self.env.can_ask() && entry.previewer().is_none()
    }
}

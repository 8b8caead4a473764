//! Finds the calls that need a person, also inside the agents that a run has asked.

use std::time::SystemTime;

use serde_json::Value;

use super::{Conversation, Fact, Limits, Phase, Slot, State, Step};
use crate::id::Id;
use crate::message::{Content, ToolCall};
use crate::tool::PendingCall;

/// A call, and where it is. Inside another agent its id is `outer/inner`.
pub(crate) struct Located<C> {
    pub(crate) run: Id,
    pub(crate) position: usize,
    pub(crate) call: C,
}

impl State {
    /// The calls that wait for a decision, or for a result from outside.
    pub(crate) fn pending(&self) -> Vec<Located<PendingCall>> {
        self.find("", &|_, slot, id| Some(PendingCall { id, ..slot.open_request()?.clone() }))
    }

    /// When the first of the pending calls expires.
    pub(crate) fn first_expiry(&self) -> Option<SystemTime> {
        self.find("", &|_, slot, _| slot.open_request()?.expires_at).into_iter().map(|found| found.call).min()
    }

    /// Whether a suspended run has been given an answer that lets something happen, here or in an agent that it asked.
    pub(crate) fn is_answered(&self) -> bool {
        let parked = self.slots().iter().filter(|slot| matches!(slot.phase, Phase::Parked));
        self.next() != Step::Suspend
            || parked.filter_map(|slot| slot.delegated.as_deref()).any(Self::is_answered)
    }

    /// The calls that have begun and are not safe to repeat.
    pub(crate) fn in_flight(&self) -> Vec<Located<ToolCall>> {
        self.find("", &|_, slot, id| {
            slot.would_be_lost().then(|| ToolCall::new(id, &slot.call.name, slot.arguments()))
        })
    }

    /// What a tool of the open turn promised when it was called, if that was recorded.
    pub(super) fn contract_of(&self, tool: &str) -> Option<&Value> {
        self.turn.as_ref()?.contracts.get(tool)
    }

    /// The tools that have an open call, here or in an agent that was asked: the path of the agent whose
    /// tool it is, its name and its contract.
    pub(crate) fn open_tools(&self, prefix: &str) -> Vec<(String, &str, Option<&Value>)> {
        let path = format!("{prefix}{}", self.active_agent.as_deref().unwrap_or_default());
        let mut open = Vec::new();
        for Slot { call, delegated, .. } in self.slots().iter().filter(|slot| !slot.is_done()) {
            open.push((path.clone(), call.name.as_str(), self.contract_of(&call.name)));
            open.extend(
                delegated.iter().flat_map(|inner| inner.open_tools(&format!("{path}/{}/", call.name))),
            );
        }
        open
    }

    pub(super) fn find<C>(
        &self,
        prefix: &str,
        pick: &dyn Fn(&Self, &Slot, String) -> Option<C>,
    ) -> Vec<Located<C>> {
        let mut found = Vec::new();
        for (position, slot) in self.slots().iter().enumerate().filter(|(_, slot)| !slot.is_done()) {
            let id = format!("{prefix}{}", slot.call.id);
            found.extend(slot.delegated.iter().flat_map(|inner| inner.find(&format!("{id}/"), pick)));
            found.extend(pick(self, slot, id).map(|call| Located { run: self.id, position, call }));
        }
        found
    }

    /// Tells `fact` to this run or to one inside it. A run that has ended hears nothing more.
    pub(crate) fn apply_within(&mut self, run: Id, fact: Fact) {
        if let Some(state) = self.within(&|state| state.id == run) {
            state.apply(fact);
        }
    }

    /// Begins the run of an agent that some call has asked, which the id tells.
    pub(crate) fn nest(&mut self, run: Id, limits: Limits, prompt: Vec<Content>) {
        let asker = |state: &Self| (0..state.slots().len()).find(|call| state.key_of(*call).nested() == run);
        if let Some(state) = self.within(&|state| asker(state).is_some())
            && let Some(call) = asker(state)
        {
            state.apply(Fact::Delegated {
                call,
                run: Box::new(Self::new(run, limits, Conversation::new(), prompt)),
            });
        }
    }

    fn within(&mut self, is_it: &dyn Fn(&Self) -> bool) -> Option<&mut Self> {
        if is_it(self) {
            return Some(self);
        }
        self.slots_mut().iter_mut().find_map(|slot| slot.delegated.as_mut()?.within(is_it))
    }
}

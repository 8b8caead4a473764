//! Every tool that an agent can reach, by name.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use crate::agent::Agent;
use crate::catalog::Entry;
use crate::tool::{Role, cut};

/// A name can stand for several tools, where agents that ask one another each have their own.
pub(super) struct Tools(BTreeMap<String, Vec<Arc<Entry>>>);

impl Tools {
    pub(super) fn of(agent: &Agent) -> Self {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        let mut seen = HashSet::new();
        let mut waiting: Vec<&Arc<Entry>> = agent.entries().collect();
        while let Some(entry) = waiting.pop() {
            if seen.insert(Arc::as_ptr(entry)) {
                waiting.extend(entry.each_callee());
                by_name.entry(entry.spec.name.clone()).or_default().push(entry.clone());
            }
        }
        Self(by_name)
    }

    pub(super) fn named(&self, name: &str) -> &[Arc<Entry>] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    /// Says so if no tool has this name.
    pub(super) fn check_name(&self, name: &str) -> Result<(), String> {
        if self.0.contains_key(name) {
            return Ok(());
        }
        let advice = did_you_mean(name, self.0.keys().map(String::as_str));
        Err(format!("there is no tool named {name:?}{advice}"))
    }

    /// Whether a call does nothing but run another agent, each of whose calls passes the hooks itself.
    pub(super) fn is_agent(&self, name: &str) -> bool {
        let named = self.named(name);
        !named.is_empty() && named.iter().all(|entry| entry.role == Role::SubAgent)
    }

    /// Whether it is one of the loop's own tools, with which a model finds tools or reads a long result.
    pub(super) fn is_incidental(&self, name: &str) -> bool {
        match self.named(name) {
            [] => name == cut::PAGER,
            named => named.iter().all(|entry| entry.role == Role::BuiltIn),
        }
    }

    pub(super) fn may_write(&self, name: &str) -> bool {
        !self.is_agent(name) && self.named(name).iter().any(|entry| !entry.spec.is_read_only())
    }

    /// All that a model is told about the tools.
    pub(super) fn declarations(&self) -> String {
        let specs = self.0.values().flatten().map(|entry| &entry.spec);
        specs.map(|spec| format!("{}\n{}\n{}\n", spec.name, spec.description, spec.input_schema)).collect()
    }
}

/// The end of an error about `typed`, which is empty if no known name is close.
pub(super) fn did_you_mean<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> String {
    agent_text::nearest(typed, known).map(|meant| format!(". Did you mean {meant}?")).unwrap_or_default()
}

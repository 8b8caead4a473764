//! The hooks that have a say in a model request, and the tools that each may withhold from it.

use std::sync::Arc;

use crate::catalog::{Catalog, Entry};
use crate::hook::{Attached, Flow, Reachable, RequestDraft, RunInfo};
use crate::model::Reply;
use crate::tool::Role;

/// The hooks that one agent's catalog brings, worked out once.
#[derive(Default)]
pub(super) struct CatalogHooks {
    covering: Vec<Covering>,
    /// Every tool that a request can lead to.
    reachable: Vec<String>,
}

struct Covering {
    attached: Attached,
    /// Each tool's name in the catalog, and the one that it had when the hook was attached.
    tools: Vec<(String, String)>,
}

impl CatalogHooks {
    pub(super) fn of(catalog: &Catalog) -> Self {
        let mut hooks = Self::default();
        for entry in catalog.entries() {
            hooks.reachable.push(entry.spec.name.clone());
            hooks.reachable.extend(names_behind(entry));
            hooks.add(entry);
        }
        hooks
    }

    fn add(&mut self, entry: &Arc<Entry>) {
        for attached in &entry.hooks {
            let known = self.covering.iter().position(|known| known.attached.is_same(attached));
            let position = known.unwrap_or_else(|| {
                self.covering.push(Covering { attached: attached.clone(), tools: Vec::new() });
                self.covering.len() - 1
            });
            let tools = &mut self.covering[position].tools;
            tools.push((entry.spec.name.clone(), attached.view(&entry.spec).name.clone()));
            tools.extend(names_behind(entry).into_iter().map(|name| (name.clone(), name)));
        }
        // An agent's own requests pass the hooks of its tools.
        if entry.role != Role::SubAgent {
            entry.each_callee().for_each(|callee| self.add(callee));
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.covering.is_empty()
    }
}

fn names_behind(entry: &Entry) -> Vec<String> {
    let callees = entry.each_callee().filter(|callee| callee.role != Role::BuiltIn);
    callees.flat_map(|callee| std::iter::once(callee.spec.name.clone()).chain(names_behind(callee))).collect()
}

/// The hooks of one request, in the order in which they are asked.
#[derive(Default)]
pub(super) struct ModelHooks<'a>(Vec<(&'a Attached, Vec<Reachable<'a>>)>);

impl<'a> ModelHooks<'a> {
    /// Adds an agent's hooks, which cover all of `catalog` and the loop's `own` tools.
    pub(super) fn add_agent(&mut self, hooks: &'a [Attached], catalog: &'a CatalogHooks, own: &[&'a str]) {
        for attached in hooks {
            let names = catalog.reachable.iter().map(String::as_str).chain(own.iter().copied());
            self.add(attached, names.map(|name| Reachable { name, known_as: name }));
        }
    }

    pub(super) fn add_catalog(&mut self, catalog: &'a CatalogHooks) {
        for Covering { attached, tools } in &catalog.covering {
            self.add(attached, tools.iter().map(|(name, known_as)| Reachable { name, known_as }));
        }
    }

    fn add(&mut self, attached: &'a Attached, tools: impl Iterator<Item = Reachable<'a>>) {
        match self.0.iter_mut().find(|(known, _)| known.is_same(attached)) {
            Some((_, known)) => known.extend(tools),
            None => self.0.push((attached, tools.collect())),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn may_hide_replies(&self) -> bool {
        self.0.iter().any(|(attached, _)| attached.may_hide_replies)
    }

    /// Gives the reason if a hook stops the run.
    pub(super) async fn before<'d>(
        &self,
        draft: &mut RequestDraft<'d>,
        info: &RunInfo<'_>,
    ) -> Result<(), String>
    where
        'a: 'd,
    {
        for (attached, tools) in &self.0 {
            draft.reachable.clone_from(tools);
            match attached.hook.before_model(draft, info).await {
                Flow::Continue => {}
                Flow::Deny(reason) | Flow::Ask(reason) | Flow::Stop(reason) => return Err(reason),
            }
        }
        Ok(())
    }

    pub(super) async fn after(&self, reply: &mut Reply, info: &RunInfo<'_>) -> Flow {
        for (attached, _) in &self.0 {
            match attached.hook.after_model(reply, info).await {
                Flow::Continue => {}
                objection => return objection,
            }
        }
        Flow::Continue
    }
}

//! Which tools exist for a caller.

use std::sync::Arc;

use super::{Catalog, Entry, Link, unknown_tool};
use crate::hook::CallHooks;
use crate::id::Id;
use crate::tool::{Role, Scope, ToolContext, ToolError, Unmet, Values};

impl Catalog {
    /// The tools that the catalog's hooks [offer](crate::agent::Hook::offers) to a caller with these
    /// values, as that caller is to be shown them.
    pub fn offered_to(&self, values: &Values) -> Self {
        let scope = Scope { values: values.clone(), ..Scope::default() };
        self.offered(&CallHooks::default(), &Arc::new(scope))
    }

    fn offered(&self, outer: &CallHooks, scope: &Arc<Scope>) -> Self {
        let shown = self.entries().iter().filter(|entry| entry.is_offered(outer, scope));
        let shown =
            shown.map(|entry| entry.redescribed(outer, scope).map_or_else(|| entry.clone(), Arc::new));
        // The order is not checked: a tool that comes `after` one that is not offered stays, and is locked.
        self.of_own(shown)
    }

    /// A tool that is not offered gets the very error that an unknown one does.
    pub(super) fn find(
        &self,
        name: &str,
        outer: &CallHooks,
        scope: &Scope,
    ) -> Result<&Arc<Entry>, ToolError> {
        let is_offered = |entry: &&Arc<Entry>| entry.is_offered(outer, scope);
        self.entry(name).filter(is_offered).ok_or_else(|| {
            let offered: Vec<&str> =
                self.entries().iter().filter(is_offered).map(|entry| entry.spec.name()).collect();
            unknown_tool(name, offered.into_iter())
        })
    }
}

impl Entry {
    pub(crate) fn is_offered(&self, outer: &CallHooks, scope: &Scope) -> bool {
        self.role == Role::BuiltIn || outer.offers(&self.spec, &self.hooks, scope)
    }

    /// The entry with another description, if its own names a tool that this caller is not offered.
    pub(crate) fn redescribed(self: &Arc<Self>, outer: &CallHooks, scope: &Arc<Scope>) -> Option<Self> {
        if !self.leads_to_unoffered(outer, scope) {
            return None;
        }
        let link = Arc::new(Link::new(self, outer, None));
        let mut ctx = ToolContext::new(Some(scope.clone()), None, Id::random(), self.spec.timeout());
        ctx.link = Some(link.clone());
        let as_wrapped = || {
            let wrapped =
                self.wrapped().filter(|wrapped| wrapped.spec.description == self.own_description)?;
            Some(wrapped.redescribed(&link.hooks, scope)?.spec.description)
        };
        Some(self.described(self.tool.describe(&ctx).or_else(as_wrapped)?))
    }

    fn leads_to_unoffered(&self, outer: &CallHooks, scope: &Scope) -> bool {
        if self.callees.is_empty() || self.role == Role::SubAgent {
            return false;
        }
        let hooks = outer.and(&self.hooks);
        self.each_callee()
            .any(|callee| !callee.is_offered(&hooks, scope) || callee.leads_to_unoffered(&hooks, scope))
    }

    /// A `#[context]` value that this caller lacks for this tool or one that it leads to. Under a hook
    /// that wraps the body there is none, since that hook may supply it.
    pub(crate) fn unmet_need(&self, outer: &CallHooks, scope: &Scope) -> Option<Unmet> {
        let hooks = outer.and(&self.hooks);
        if hooks.any(|attached| attached.may_supply) || !self.is_offered(outer, scope) {
            return None;
        }
        self.own_unmet_need(scope)
            .or_else(|| self.each_callee().find_map(|callee| callee.unmet_need(&hooks, scope)))
    }

    pub(super) fn own_unmet_need(&self, scope: &Scope) -> Option<Unmet> {
        let need = self.spec.needs.iter().find(|need| !scope.values.meet(**need))?;
        Some(need.unmet_for(&self.spec.name))
    }
}

impl ToolContext {
    /// The tools of `catalog` that this call may [call](Self::call), as its caller is to be shown them.
    pub fn offered(&self, catalog: &Catalog) -> Catalog {
        let scope = self.scope.clone().unwrap_or_default();
        catalog.offered(self.link().map_or(&CallHooks::default(), |link| &link.hooks), &scope)
    }

    pub(crate) fn is_offered(&self, entry: &Entry) -> bool {
        entry.is_offered(self.link().map_or(&CallHooks::default(), |link| &link.hooks), self.scope())
    }
}

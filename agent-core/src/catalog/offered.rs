//! Which tools exist for a caller, and how that caller is shown them.

use std::sync::Arc;
use std::time::Duration;

use super::{Caller, Catalog, Entry, Link, unknown_tool};
use crate::hook::CallHooks;
use crate::id::Id;
use crate::model::Declaration;
use crate::tool::{Choices, Permission, Role, Scope, ToolContext, ToolError, ToolErrorKind, Unmet, Values};

/// How long one list of tools waits in all for the locks that `allow_if` and `one_of` need.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// One caller's look at some tools.
pub(crate) struct Viewer<'a> {
    hooks: &'a CallHooks,
    ctx: ToolContext,
}

/// How a tool that is offered differs, for one caller, from what it declares.
pub(crate) struct View {
    description: Option<String>,
    choices: Vec<Choices>,
}

impl<'a> Viewer<'a> {
    pub(crate) fn new(hooks: &'a CallHooks, scope: Option<Arc<Scope>>) -> Self {
        Self { hooks, ctx: ToolContext::new(scope, None, Id::random(), LONGEST_WAIT) }
    }

    /// A tool whose state stays locked, or is out of service, is left out, so that the others can be used.
    pub(crate) async fn permission(&self, entry: &Entry) -> Permission {
        match entry.permission(self.hooks, &self.ctx).await {
            Err(error) if error.kind() == ToolErrorKind::Cancelled => Ok(None),
            Err(error) if error.kind() == ToolErrorKind::NotAvailable => {
                let tool = entry.spec.name();
                tracing::warn!(
                    tool,
                    cause = error.cause(),
                    "a tool is not offered, since its state cannot be read"
                );
                Ok(None)
            }
            permission => permission,
        }
    }

    pub(crate) async fn view(&self, entry: &Arc<Entry>) -> Result<Option<View>, ToolError> {
        let Some(choices) = self.permission(entry).await? else { return Ok(None) };
        let description = match entry.may_read_otherwise(self.hooks, self.ctx.scope()) {
            true => Box::pin(entry.description_for(self.hooks, &self.ctx.scope)).await?,
            false => None,
        };
        Ok(Some(View { description, choices }))
    }

    async fn catalog(&self, all: &Catalog) -> Result<Catalog, ToolError> {
        let mut shown = Vec::new();
        for entry in all.entries() {
            shown.extend(self.view(entry).await?.map(|view| view.entry(entry)));
        }
        // The order is not checked: a tool that comes `after` one that is not offered stays, and is locked.
        Ok(all.of_own(shown.into_iter()))
    }
}

impl View {
    fn is_plain(&self) -> bool {
        self.description.is_none() && self.choices.is_empty()
    }

    /// `None` if it is the entry's own.
    pub(crate) fn declaration(self, entry: &Arc<Entry>) -> Option<Declaration> {
        match self.description {
            _ if self.is_plain() => None,
            None => Some(entry.declaration_with(self.choices)),
            Some(_) => Some(self.entry(entry).declaration.clone()),
        }
    }

    fn entry(self, entry: &Arc<Entry>) -> Arc<Entry> {
        if self.is_plain() {
            return entry.clone();
        }
        Arc::new(entry.shown_as(self.description, entry.schema_with(&self.choices)))
    }
}

impl Catalog {
    /// The tools that exist for a caller with these values, as that caller is to be shown them: those that
    /// the hooks [offer](crate::agent::Hook::offers) and `allow_if` allows, with their `one_of` lists.
    ///
    /// # Errors
    ///
    /// `Internal` if an `allow_if` or a `one_of` panics, or takes a `#[context]` value that `values` lacks.
    /// An error from [`Tool::describe`](crate::tool::Tool::describe) is passed on. A tool whose state cannot
    /// be read is left out, and is not an error.
    pub async fn offered_to(&self, values: &Values) -> Result<Self, ToolError> {
        let scope = Scope { values: values.clone(), ..Scope::default() };
        Viewer::new(&CallHooks::default(), Some(Arc::new(scope))).catalog(self).await
    }

    /// A tool that is not offered gets the very error that an unknown one does.
    pub(super) async fn find(
        &self,
        name: &str,
        outer: &CallHooks,
        scope: &Option<Arc<Scope>>,
    ) -> Result<&Arc<Entry>, ToolError> {
        if let Some(entry) = self.entry(name)
            && entry.is_offered_now(outer, scope).await?
        {
            return Ok(entry);
        }
        let viewer = Viewer::new(outer, scope.clone());
        let mut offered = Vec::new();
        for other in self.entries().iter().filter(|other| other.spec.name != name) {
            if let Ok(Some(_)) = viewer.permission(other).await {
                offered.push(other.spec.name());
            }
        }
        Err(unknown_tool(name, offered.into_iter()))
    }
}

impl Entry {
    /// Whether the hooks offer it. Its own restriction is [asked apart](Self::permission).
    pub(crate) fn is_offered(&self, outer: &CallHooks, scope: &Scope) -> bool {
        self.role == Role::BuiltIn || outer.offers(&self.spec, &self.hooks, scope)
    }

    async fn permission(&self, outer: &CallHooks, ctx: &ToolContext) -> Permission {
        if !self.is_offered(outer, ctx.scope()) {
            return Ok(None);
        }
        Ok(self.own_permission(ctx).await?.filter(|lists| !self.lacks_choices(lists)))
    }

    /// What its `allow_if` and `one_of` say, whatever the hooks do.
    pub(super) async fn own_permission(&self, ctx: &ToolContext) -> Permission {
        let Some(restriction) = &self.restriction else { return Ok(Some(Vec::new())) };
        self.before_body(ctx, || restriction.check.permission(ctx)).await
    }

    /// For a call, which waits for a lock as long as its tool's timeout.
    pub(crate) async fn is_offered_now(
        &self,
        outer: &CallHooks,
        scope: &Option<Arc<Scope>>,
    ) -> Result<bool, ToolError> {
        if self.restriction.is_none() {
            return Ok(self.is_offered(outer, Scope::or_empty(scope.as_deref())));
        }
        let caller = Caller::new(scope.clone(), Id::random());
        let permission = self.permission(outer, &caller.context(self, None)).await;
        Ok(permission.map_err(|error| self.report(error, &caller))?.is_some())
    }

    /// For a call that has waited. Its hooks are asked by their own chain.
    pub(super) async fn is_still_allowed(&self, caller: &Caller<'_>) -> Result<bool, ToolError> {
        Ok(self.restriction.is_none() || self.own_permission(&caller.context(self, None)).await?.is_some())
    }

    /// Whether its description may name a tool, or a choice, that is not for this caller.
    fn may_read_otherwise(&self, outer: &CallHooks, scope: &Scope) -> bool {
        if self.callees.is_empty() || self.role == Role::SubAgent {
            return false;
        }
        let hooks = outer.and(&self.hooks);
        self.each_callee().any(|callee| {
            callee.restriction.is_some()
                || !callee.is_offered(&hooks, scope)
                || callee.may_read_otherwise(&hooks, scope)
        })
    }

    /// Whether it, or a tool that its description may name, has a restriction.
    pub(crate) fn depends_on_caller(&self) -> bool {
        self.restriction.is_some()
            || (self.role != Role::SubAgent && self.each_callee().any(|callee| callee.depends_on_caller()))
    }

    async fn description_for(
        self: &Arc<Self>,
        outer: &CallHooks,
        scope: &Option<Arc<Scope>>,
    ) -> Result<Option<String>, ToolError> {
        let link = Arc::new(Link::new(self, outer, None));
        let mut ctx = ToolContext::new(scope.clone(), None, Id::random(), self.spec.timeout());
        ctx.link = Some(link.clone());
        let own = self.tool.describe(&ctx).await?;
        match self.wrapped().filter(|wrapped| wrapped.spec.description == self.own_description) {
            Some(wrapped) if own.is_none() => {
                let described = Box::pin(wrapped.description_for(&link.hooks, scope)).await?;
                Ok(described
                    .map(|text| wrapped.shown_as(Some(text), wrapped.own_schema().clone()).spec.description))
            }
            _ => Ok(own),
        }
    }

    /// A `#[context]` value that this caller lacks for this tool or one that it leads to. Of a tool with
    /// `allow_if`, which may not be for this caller at all, only the values of that count.
    pub(crate) fn unmet_need(&self, outer: &CallHooks, scope: &Scope) -> Option<Unmet> {
        if !self.is_offered(outer, scope) {
            return None;
        }
        match self.restriction.as_ref().filter(|_| self.spec.safeguards.allow_if) {
            Some(restriction) => scope.values.first_unmet(&restriction.needs, &self.spec.name),
            None => self.unmet_need_once_allowed(outer, scope),
        }
    }

    /// Under a hook that wraps the body there is none, since that hook may supply it.
    pub(crate) fn unmet_need_once_allowed(&self, outer: &CallHooks, scope: &Scope) -> Option<Unmet> {
        let own = self.own_unmet_need(scope);
        if own.is_none() && self.callees.is_empty() {
            return None;
        }
        let hooks = outer.and(&self.hooks);
        if hooks.any(|attached| attached.may_supply) {
            return None;
        }
        own.or_else(|| self.each_callee().find_map(|callee| callee.unmet_need(&hooks, scope)))
    }

    pub(super) fn own_unmet_need(&self, scope: &Scope) -> Option<Unmet> {
        scope.values.first_unmet(&self.spec.needs, &self.spec.name)
    }
}

impl ToolContext {
    /// The tools of `catalog` that this call may [call](Self::call), as its caller is to be shown them.
    ///
    /// # Errors
    ///
    /// The same as [`Catalog::offered_to`], with this call's values.
    pub async fn offered(&self, catalog: &Catalog) -> Result<Catalog, ToolError> {
        self.viewer(&CallHooks::default()).catalog(catalog).await
    }

    /// `otherwise` are the hooks of a call that has none.
    pub(crate) fn viewer<'a>(&'a self, otherwise: &'a CallHooks) -> Viewer<'a> {
        Viewer::new(self.link().map_or(otherwise, |link| &link.hooks), self.scope.clone())
    }
}

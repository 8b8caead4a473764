//! An agent's tools, with what is worked out about them once, and which of them a cycle offers.

use std::borrow::Cow;
use std::sync::Arc;

use super::builtin::search;
use super::error::BuildError;
use super::model_hooks::CatalogHooks;
use crate::catalog::{Catalog, Entry};
use crate::model::Declaration;
use crate::run::{Conversation, MOST_LOADED};
use crate::tool::{DynamicTool, ToolSpec};

/// Leaves room, within the 128 tools that OpenAI takes, for the loop's own.
const DEFAULT_SEARCH_ABOVE: usize = 120;

#[derive(Clone)]
pub(super) struct Offering {
    pub(super) hides_locked: bool,
    pub(super) search_above: usize,
    pub(super) pinned: Vec<String>,
}

impl Default for Offering {
    fn default() -> Self {
        Self { hides_locked: false, search_above: DEFAULT_SEARCH_ABOVE, pinned: Vec::new() }
    }
}

pub(super) struct Toolbox {
    /// What it was made of, for a run that adds to it.
    pub(super) own: Catalog,
    pub(super) offering: Offering,
    /// With the loop's own tools.
    pub(super) catalog: Catalog,
    pub(super) hooks: CatalogHooks,
    /// The tools that need a `#[context]` value, or lead to others that may.
    pub(super) needy: Vec<Arc<Entry>>,
    /// Some tool has `allow_if` or `one_of`, or is described by those that have.
    pub(super) depends_on_caller: bool,
    /// Those with `allow_if` or `one_of` that come `after` another, and can be named without being declared.
    pub(super) restricted_followers: Vec<Arc<Entry>>,
    declarations: Vec<Declaration>,
    /// The tools that are offered without being found, when the catalog is searched.
    pinned: Option<Vec<Declaration>>,
}

impl Toolbox {
    pub(super) fn new(
        own: &Catalog,
        transfers: Vec<DynamicTool>,
        offering: Offering,
    ) -> Result<Self, BuildError> {
        if let Some(unknown) = offering.pinned.iter().find(|name| own.get(name).is_none()) {
            return Err(BuildError::Options(format!(
                "`always_offer` names {unknown:?}, which is not a tool"
            )));
        }
        let is_searched = own.len() > offering.search_above;
        let catalog = own.merge(transfers)?.merge(Vec::from_iter(is_searched.then(|| search::tool(own))))?;
        let declarations: Vec<_> = catalog.entries().iter().map(|entry| entry.declaration.clone()).collect();
        let is_pinned = |tool: &&Declaration| {
            own.get(tool.name()).is_none() || offering.pinned.iter().any(|name| name == tool.name())
        };
        let pinned = is_searched.then(|| declarations.iter().filter(is_pinned).cloned().collect());

        let is_needy = |entry: &&Arc<Entry>| !entry.spec.needs.is_empty() || !entry.callees.is_empty();
        let needy = catalog.entries().iter().filter(is_needy).cloned().collect();
        let hooks = CatalogHooks::of(&catalog);
        let depends_on_caller = catalog.entries().iter().any(|entry| entry.depends_on_caller());
        let followers = catalog.entries().iter().filter(|entry| entry.spec.after.is_some());
        let restricted_followers = followers.filter(|entry| entry.restriction.is_some()).cloned().collect();
        let own = own.clone();
        Ok(Self {
            own,
            offering,
            catalog,
            hooks,
            needy,
            depends_on_caller,
            restricted_followers,
            declarations,
            pinned,
        })
    }

    /// Every declaration, in lists no longer than a request's can be.
    pub(super) fn largest_requests(&self) -> Vec<&[Declaration]> {
        if self.is_searched() {
            self.declarations.chunks(MOST_LOADED).collect()
        } else {
            vec![&self.declarations]
        }
    }

    pub(super) fn is_searched(&self) -> bool {
        self.pinned.is_some()
    }

    /// The tools for the next request, with `extra` ones. Borrowed only when it is the whole catalog.
    pub(super) fn offer(
        &self,
        conversation: &Conversation,
        extra: &[&Declaration],
    ) -> Cow<'_, [Declaration]> {
        let mut offer = self.pinned.clone().map_or(Cow::Borrowed(self.declarations.as_slice()), Cow::Owned);
        let loaded = conversation.loaded.iter().filter(|_| self.is_searched());
        let loaded = loaded.filter_map(|name| Some(&self.catalog.entry(name)?.declaration));
        for more in extra.iter().copied().chain(loaded) {
            if !offer.iter().any(|offered| offered.name() == more.name()) {
                offer.to_mut().push(more.clone());
            }
        }
        let is_hidden = |tool: &Declaration| self.hides(tool.name(), conversation);
        if self.offering.hides_locked && offer.iter().any(is_hidden) {
            offer.to_mut().retain(|tool| !is_hidden(tool));
        }
        offer
    }

    pub(super) fn hides(&self, tool: &str, conversation: &Conversation) -> bool {
        let after = self.catalog.get(tool).and_then(ToolSpec::after);
        self.offering.hides_locked && after.is_some_and(|after| !conversation.succeeded.contains(after))
    }
}

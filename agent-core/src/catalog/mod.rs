//! A checked set of tools, and the one path by which they are called.

mod attempt;
mod authorize;
mod body;
mod checking;
mod choices;
mod direct;
mod entry;
mod error;
mod guard;
mod index;
mod inner;
mod link;
mod offered;
mod path;

use std::fmt;
use std::sync::Arc;

pub(crate) use self::attempt::panicked;
pub use self::direct::Call;
pub(crate) use self::entry::Entry;
pub use self::error::CatalogError;
pub(crate) use self::guard::{Guard, Reading};
use self::index::{Index, Parts};
pub(crate) use self::inner::InnerCall;
pub(crate) use self::link::{Approvals, Effect, Link, RunHandle};
pub(crate) use self::offered::Viewer;
pub(crate) use self::path::{CallOutcome, Caller, Question, Standing};
use crate::arguments::{NO_SUCH_TOOL, shortened};
use crate::hook::{Attached, Hook};
use crate::tool::{Confirmation, Shared, Tool, ToolError, ToolSpec};

/// Tools with distinct names, in a fixed order. A cheap clone, and clones share state.
///
/// [`tools!`](crate::tools) makes one that the compiler has checked. The methods here apply the
/// same rules to what is only known at run time.
///
/// ```
/// use agent_core::{tool, tools};
///
/// /// Read the height of the tide.
/// #[tool(read_only)]
/// fn tide() -> f64 { 1.5 }
///
/// /// Book a berth.
/// #[tool]
/// fn book(ship: &str) -> String { format!("Booked {ship}") }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let harbour = tools![tide].merge(tools![book])?.prefixed("harbour")?;
/// let booked = harbour.call("harbour_book", r#"{"ship": "Fram"}"#).await?;
/// assert_eq!(booked.as_str(), "Booked Fram");
///
/// let readers = harbour.read_only()?;
/// assert!(readers.get("harbour_book").is_none());
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
pub struct Catalog(Arc<Parts>);

impl Catalog {
    /// A catalog with no tools.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn from_entries(
        entries: Vec<Arc<Entry>>,
        refuses_writers: bool,
    ) -> Result<Self, CatalogError> {
        Ok(Self(Arc::new(Parts::of(Index::default(), refuses_writers).with(entries)?)))
    }

    /// For entries that come from this catalog under their own names.
    fn of_own(&self, entries: impl Iterator<Item = Arc<Entry>>) -> Self {
        let parts = Parts::of(Index::of(entries), self.0.refuses_writers);
        Self(Arc::new(parts.guarded_if(self.0.is_guarded)))
    }

    /// A guard is only ever added.
    pub(crate) fn with_guard(&self, is_guarded: bool) -> Self {
        if self.0.is_guarded || !is_guarded {
            return self.clone();
        }
        Self(Arc::new(self.0.copy().guarded_if(true)))
    }

    /// This catalog's tools, followed by those of another catalog, a tool, a list of tools or an agent.
    ///
    /// # Errors
    ///
    /// - [`CatalogError::Duplicate`] if two tools would have one name.
    /// - [`CatalogError::MissingAfter`] or [`CatalogError::CircularAfter`] if a tool's `after` could never be
    ///   met.
    /// - [`CatalogError::NotReadOnly`] if this catalog is [read-only](Self::read_only), and a new tool may
    ///   write.
    /// - [`CatalogError::Spec`] if a new tool's spec is not valid or its schema cannot be enforced, or if an
    ///   agent lacks a name or a description.
    pub fn merge(&self, more: impl IntoCatalog) -> Result<Self, CatalogError> {
        let Entries { entries, is_guarded } = more.into_catalog()?;
        Ok(Self(Arc::new(self.0.with(entries)?.guarded_if(is_guarded))))
    }

    /// The tools for which `keep` is true.
    ///
    /// # Errors
    ///
    /// [`CatalogError::MissingAfter`] if a tool that is kept comes `after` one that is dropped.
    pub fn filter(&self, mut keep: impl FnMut(&ToolSpec) -> bool) -> Result<Self, CatalogError> {
        self.rebuilt(self.entries().iter().filter(|entry| keep(&entry.spec)).cloned())
    }

    /// The read-only tools, in a catalog that refuses to merge any other.
    ///
    /// # Errors
    ///
    /// [`CatalogError::MissingAfter`] if a read-only tool comes `after` one that may write.
    pub fn read_only(&self) -> Result<Self, CatalogError> {
        let readers = self.entries().iter().filter(|entry| entry.spec.is_read_only());
        Ok(Self::from_entries(readers.cloned().collect(), true)?.with_guard(self.0.is_guarded))
    }

    /// The same tools, named `prefix_name`.
    ///
    /// # Errors
    ///
    /// [`CatalogError::Prefix`] if `prefix` is not valid as the name of a tool.
    pub fn prefixed(&self, prefix: &str) -> Result<Self, CatalogError> {
        if let Some(reason) = agent_text::name_fault(prefix) {
            return Err(CatalogError::Prefix { prefix: prefix.to_owned(), reason });
        }
        self.rebuilt(self.entries().iter().map(|entry| {
            let after = entry.spec.after().map(|after| format!("{prefix}_{after}"));
            Arc::new(entry.placed(format!("{prefix}_{}", entry.spec.name), after))
        }))
    }

    /// The same tools, with every call of those for which `gate` is true needing approval.
    ///
    /// # Errors
    ///
    /// This does not fail at present.
    pub fn with_confirmation(&self, mut gate: impl FnMut(&ToolSpec) -> bool) -> Result<Self, CatalogError> {
        Ok(self.edited(&mut gate, |entry| entry.spec.confirmation = Confirmation::Always))
    }

    /// The same tools, with those for which `frees` is true made [concurrent](ToolSpec::concurrent).
    ///
    /// # Errors
    ///
    /// This does not fail at present.
    pub fn concurrent(&self, mut frees: impl FnMut(&ToolSpec) -> bool) -> Result<Self, CatalogError> {
        Ok(self.edited(&mut frees, |entry| entry.spec.concurrent = true))
    }

    /// The same tools, under `hook` on every path and in every catalog that they go on to join. Tools
    /// that are merged in later are not covered.
    #[must_use = "the catalog that this is called on stays without the hook"]
    pub fn hook(&self, hook: impl Hook) -> Self {
        self.under(&[Attached::new(hook)])
    }

    pub(crate) fn under(&self, hooks: &[Attached]) -> Self {
        self.edited(&mut |_| !hooks.is_empty(), |entry| entry.hooks.extend_from_slice(hooks))
    }

    /// The state that the method called `tool` locks, if it is a `T`. Through it the host can check, repair
    /// and [mark sound](Shared::mark_sound) a state that it gave to `tools!` by value.
    pub fn state<T: 'static>(&self, tool: &str) -> Option<Shared<T>> {
        self.entry(tool)?.state.as_ref()?.downcast_ref().cloned()
    }

    /// What each tool declares, as it is published.
    pub fn specs(&self) -> impl ExactSizeIterator<Item = &ToolSpec> {
        self.entries().iter().map(|entry| &entry.spec)
    }

    /// What the tool called `name` declares.
    pub fn get(&self, name: &str) -> Option<&ToolSpec> {
        self.entry(name).map(|entry| &entry.spec)
    }

    /// The number of tools.
    pub fn len(&self) -> usize {
        self.entries().len()
    }

    /// Whether there are no tools.
    pub fn is_empty(&self) -> bool {
        self.entries().is_empty()
    }

    /// Calls a tool with JSON text, under everything that it declares but `after`. Await the result.
    #[inline]
    pub fn call<'a>(&'a self, name: &'a str, arguments: &'a str) -> Call<'a> {
        Call::new(self, name, arguments)
    }

    /// For a change that no rule of catalogs is about.
    fn edited(&self, is_chosen: &mut dyn FnMut(&ToolSpec) -> bool, change: impl Fn(&mut Entry)) -> Self {
        self.of_own(self.entries().iter().cloned().map(|mut entry| {
            if is_chosen(&entry.spec) {
                change(Arc::make_mut(&mut entry));
            }
            entry
        }))
    }

    fn rebuilt(&self, entries: impl Iterator<Item = Arc<Entry>>) -> Result<Self, CatalogError> {
        Ok(Self::from_entries(entries.collect(), self.0.refuses_writers)?.with_guard(self.0.is_guarded))
    }

    pub(crate) fn entries(&self) -> &[Arc<Entry>] {
        &self.0.whole().entries
    }

    #[inline]
    pub(crate) fn entry(&self, name: &str) -> Option<&Arc<Entry>> {
        let Index { entries, positions, .. } = self.0.whole();
        positions.get(name).map(|position| &entries[*position])
    }

    pub(crate) fn followers(&self, name: &str) -> &[String] {
        self.0.whole().followers.get(name).map_or(&[], Vec::as_slice)
    }
}

/// The error for a call of a tool that is not among `known`.
pub(crate) fn unknown_tool<'a>(name: &str, known: impl Iterator<Item = &'a str> + Clone) -> ToolError {
    const MOST_NAMED: usize = 20;
    let advice = match (agent_text::nearest(name, known.clone()), known.clone().count()) {
        (Some(meant), _) => format!(" Did you mean {meant}?"),
        (None, 1..=MOST_NAMED) => format!(" The tools are {}.", known.collect::<Vec<_>>().join(", ")),
        (None, _) => String::new(),
    };
    ToolError::not_found(format!("{NO_SUCH_TOOL} {:?}.{advice}", shortened(name, 80)))
}

impl fmt::Debug for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.specs().map(ToolSpec::name)).finish()
    }
}

/// What [`Catalog::merge`] takes: a catalog, a [`Tool`], a `Vec` of tools, or a named agent.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a catalog",
    label = "not a catalog",
    note = "put `#[tool]` functions in one with `tools![a, b]`, and methods with `tools![Type = state]`"
)]
pub trait IntoCatalog {
    #[doc(hidden)]
    fn into_catalog(self) -> Result<Entries, CatalogError>;
}

/// Not yet a catalog, because an `after` may be met by the tools that these join.
#[doc(hidden)]
#[derive(Debug)]
pub struct Entries {
    entries: Vec<Arc<Entry>>,
    is_guarded: bool,
}

impl Entries {
    pub(crate) fn unguarded(entries: Vec<Arc<Entry>>) -> Self {
        Self { entries, is_guarded: false }
    }
}

impl IntoCatalog for &Catalog {
    fn into_catalog(self) -> Result<Entries, CatalogError> {
        Ok(Entries { entries: self.entries().to_vec(), is_guarded: self.is_guarded() })
    }
}

impl IntoCatalog for Catalog {
    fn into_catalog(self) -> Result<Entries, CatalogError> {
        (&self).into_catalog()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Tool> IntoCatalog for T {
    fn into_catalog(self) -> Result<Entries, CatalogError> {
        vec![self].into_catalog()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Tool> IntoCatalog for Vec<T> {
    fn into_catalog(self) -> Result<Entries, CatalogError> {
        self.into_iter()
            .map(|tool| Entry::new(Arc::new(tool)).map(Arc::new))
            .collect::<Result<_, _>>()
            .map(Entries::unguarded)
    }
}

//! Makes a catalog from what `tools!` lists.

use std::marker::PhantomData;
use std::sync::Arc;

use super::layout::{Index, Listed, Make, MakeMethod, Name, Node, Placed, Selection};
use crate::catalog::{Catalog, CatalogError, Entry};
use crate::tool::state::Handle;
use crate::tool::{Shared, Tool};

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not state for the tools of `{T}`",
    label = "expected `{T}`, `Arc<{T}>` or `Shared<{T}>`",
    note = "a catalog owns its state: to keep using the value, give it a clone of a `Shared` or an `Arc`"
)]
pub trait State<T> {
    type Holder;

    fn into_handle(self, writes: bool) -> Handle<T>;
}

pub struct ByValue;
pub struct InArc;
pub struct InShared;

#[diagnostic::do_not_recommend]
impl<T> State<T> for T {
    type Holder = ByValue;

    fn into_handle(self, writes: bool) -> Handle<T> {
        if writes { Handle::Locked(Shared::new(self)) } else { Handle::Plain(Arc::new(self)) }
    }
}

#[diagnostic::do_not_recommend]
impl<T> State<T> for Arc<T> {
    type Holder = InArc;

    fn into_handle(self, _: bool) -> Handle<T> {
        Handle::Plain(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T> State<T> for Shared<T> {
    type Holder = InShared;

    fn into_handle(self, _: bool) -> Handle<T> {
        Handle::Locked(self)
    }
}

#[diagnostic::on_unimplemented(
    message = "a tool of `{T}` takes `&mut self`, which an `Arc` cannot give",
    label = "use `Shared::new(..)` here instead of `Arc::new(..)`",
    note = "or choose only the methods that read: `{T}::{{method}} = state`"
)]
pub trait AllowsWrites<T, const WRITES: bool> {}

#[diagnostic::on_unimplemented(
    message = "a tool of `{T}` takes `self: Arc<Self>`, which a `Shared` cannot give",
    label = "use `Arc::new(..)` here instead of `Shared::new(..)`"
)]
pub trait AllowsArc<T, const OWNS: bool> {}

impl<T, const WRITES: bool> AllowsWrites<T, WRITES> for ByValue {}
impl<T, const WRITES: bool> AllowsWrites<T, WRITES> for InShared {}
#[diagnostic::do_not_recommend]
impl<T> AllowsWrites<T, false> for InArc {}
impl<T, const OWNS: bool> AllowsArc<T, OWNS> for ByValue {}
impl<T, const OWNS: bool> AllowsArc<T, OWNS> for InArc {}
#[diagnostic::do_not_recommend]
impl<T> AllowsArc<T, false> for InShared {}

/// One state, and the tools chosen from it.
pub struct Binding<T, X, Holder> {
    state: X,
    into_handle: fn(X, bool) -> Handle<T>,
    chosen: Vec<(Node, Option<MakeMethod<T>>)>,
    writes: bool,
    holder: PhantomData<Holder>,
}

impl<T, X> Binding<T, X, ()> {
    /// The selection only says what `T` is.
    pub fn new<const W: bool, const O: bool>(_: Selection<T, W, O>, state: X) -> Binding<T, X, X::Holder>
    where
        X: State<T>,
    {
        Binding { state, into_handle: X::into_handle, chosen: Vec::new(), writes: false, holder: PhantomData }
    }
}

impl<T, X, Holder> Binding<T, X, Holder> {
    pub fn choose<const WRITES: bool, const OWNS: bool>(
        mut self,
        selection: Selection<T, WRITES, OWNS>,
    ) -> Self
    where
        Holder: AllowsWrites<T, WRITES> + AllowsArc<T, OWNS>,
    {
        self.chosen.push((selection.node, selection.make));
        self.writes |= WRITES;
        self
    }
}

#[derive(Default)]
pub struct Assembly {
    placed: Vec<Placed>,
    tools: Vec<Arc<dyn Tool>>,
}

impl Assembly {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn stateless(&mut self, listed: Listed) {
        self.add(listed, &|_| None);
    }

    pub fn bound<T, X, Holder>(&mut self, prefix: &'static str, binding: Binding<T, X, Holder>) {
        let handle = (binding.into_handle)(binding.state, binding.writes);
        for (node, make) in binding.chosen {
            self.add(Listed { node, prefix, state: None }, &|index| make.map(|make| make(index, &handle)));
        }
    }

    fn add(&mut self, listed: Listed, make_method: &dyn Fn(usize) -> Option<Arc<dyn Tool>>) {
        let first = self.placed.len();
        self.placed.resize(first + Listed::count(&[listed]), Placed::VACANT);
        listed.place(Name::EMPTY, 0, &mut self.placed, first);
        self.tools.extend(self.placed[first..].iter().map(|placed| match placed.meta.make {
            Make::Function(make) => make(),
            Make::Method(index, _) => {
                make_method(index).expect("the compile-time check refuses a method without state")
            }
        }));
    }

    pub(super) fn try_finish(self, read_only: bool) -> Result<Catalog, CatalogError> {
        let mut index = Index { tools: &self.placed, slots: &mut vec![None; 2 * self.placed.len() + 1] };
        for tool in 0..self.placed.len() {
            index.insert(tool);
        }
        let entries = self.placed.iter().zip(self.tools).map(|(placed, tool)| {
            let mut spec = tool.spec();
            spec.name = placed.name.as_str().to_owned();
            spec.after = placed.meta.after.map(|after| {
                index
                    .resolve(&placed.prefix, after)
                    .map_or(after.name, |found| self.placed[found].name.as_str())
                    .to_owned()
            });
            Entry::with_spec(tool, spec).map(Arc::new)
        });
        Catalog::from_entries(entries.collect::<Result<_, _>>()?, read_only)
    }

    /// What fails here is a mistake in the program that no macro could see.
    #[track_caller]
    pub fn finish(self, read_only: bool) -> Catalog {
        match self.try_finish(read_only) {
            Ok(catalog) => catalog,
            Err(error) => panic!("{error}"),
        }
    }
}

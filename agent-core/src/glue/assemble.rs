//! Makes a catalog from what `tools!` lists.

use std::sync::Arc;

use super::layout::{Index, Listed, Make, Name, Placed};
use super::state::{AllowsArc, AllowsWrites, Chosen, State};
use crate::catalog::{Catalog, CatalogError, Entry};
use crate::tool::Tool;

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

    pub fn bound<T: ?Sized, Writes, Owns, X>(
        &mut self,
        prefix: &'static str,
        chosen: Chosen<T, Writes, Owns>,
        state: X,
    ) where
        X: State<T, Holder: AllowsWrites<T, Writes> + AllowsArc<T, Owns>>,
    {
        let handle = state.into_handle(chosen.writes);
        for (node, make) in chosen.selections {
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
    pub fn finish(self, read_only: bool, is_guarded: bool) -> Catalog {
        match self.try_finish(read_only) {
            Ok(catalog) => catalog.with_guard(is_guarded),
            Err(error) => panic!("{error}"),
        }
    }
}

//! The values behind `#[context]` parameters.

use std::any::{Any, TypeId, type_name};
use std::fmt;
use std::sync::Arc;

/// Trusted values, one of each type, for code that gathers them before it has a run or a call to
/// give them to. They are never shown to a model, logged or saved.
#[derive(Clone, Default)]
pub struct Values(Vec<(TypeId, Arc<dyn Any + Send + Sync>)>);

/// The type of a `#[context]` parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Need {
    id: TypeId,
    name: &'static str,
}

impl Values {
    /// No values.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the value of type `T`, in place of any earlier one.
    #[must_use]
    pub fn with<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.insert(value);
        self
    }

    /// Adds all of `more`, in place of earlier values of the same types.
    #[must_use]
    pub fn with_values(mut self, more: &Self) -> Self {
        self.extend(more);
        self
    }

    pub(crate) fn insert<T: Send + Sync + 'static>(&mut self, value: T) {
        self.put(TypeId::of::<T>(), Arc::new(value));
    }

    pub(crate) fn extend(&mut self, more: &Self) {
        more.0.iter().for_each(|(id, value)| self.put(*id, value.clone()));
    }

    fn put(&mut self, id: TypeId, value: Arc<dyn Any + Send + Sync>) {
        self.0.retain(|(known, _)| *known != id);
        self.0.push((id, value));
    }

    pub(crate) fn get<T: 'static>(&self) -> Option<&T> {
        self.0.iter().find_map(|(_, value)| value.downcast_ref())
    }

    pub(crate) fn meet(&self, need: Need) -> bool {
        self.0.iter().any(|(id, _)| *id == need.id)
    }
}

impl fmt::Debug for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Values").finish_non_exhaustive()
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the tool `{tool}` needs a `#[context]` value of type `{type_name}`: supply one with `.with(value)`")]
pub(crate) struct Unmet {
    tool: String,
    type_name: &'static str,
}

impl Need {
    pub(crate) fn of<T: 'static>() -> Self {
        Self { id: TypeId::of::<T>(), name: type_name::<T>() }
    }

    pub(crate) fn unmet_for(self, tool: &str) -> Unmet {
        Unmet { tool: tool.to_owned(), type_name: self.name }
    }
}

//! The values behind `#[context]` parameters.

use std::any::{Any, TypeId, type_name};
use std::fmt;
use std::sync::Arc;

/// Trusted values, one of each type, for code that gathers them before it has a run or a call to
/// give them to. They are never shown to a model, logged or saved.
///
/// ```
/// use agent_core::tool::Values;
/// use agent_core::{tool, tools};
///
/// struct Tenant(u32);
///
/// /// Say which tenant is calling.
/// #[tool(read_only)]
/// fn tenant_id(#[context] tenant: &Tenant) -> u32 { tenant.0 }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let values = Values::new().owned_by("ada").with(Tenant(7));
/// assert_eq!(tools![tenant_id].call("tenant_id", "{}").with_values(&values).await?.as_str(), "7");
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
pub struct Values(Vec<(TypeId, Arc<dyn Any + Send + Sync>)>);

/// Whose the calls are. The type is private, so only `owned_by` can set it.
struct Owner(String);

/// The type of a `#[context]` parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Need {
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

    /// Says whose the calls are that get these values.
    #[must_use]
    pub fn owned_by(mut self, owner: impl Into<String>) -> Self {
        self.set_owner(Some(owner.into()));
        self
    }

    pub(crate) fn set_owner(&mut self, owner: Option<String>) {
        match owner {
            Some(owner) => self.insert(Owner(owner)),
            None => self.0.retain(|(id, _)| *id != TypeId::of::<Owner>()),
        }
    }

    /// Whom [`owned_by`](Self::owned_by) named.
    pub fn owner(&self) -> Option<&str> {
        self.get().map(|Owner(owner)| owner.as_str())
    }

    pub(crate) fn insert<T: Send + Sync + 'static>(&mut self, value: T) {
        // `with` takes any type, so the compiler cannot say that `with_values` was meant.
        if let Some(more) = (&value as &dyn Any).downcast_ref() {
            self.extend(more);
        }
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

    pub(crate) fn first_unmet(&self, needs: &[Need], tool: &str) -> Option<Unmet> {
        Some(needs.iter().find(|need| !self.meet(**need))?.unmet_for(tool))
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
    pub(crate) fn of<T: ?Sized + 'static>() -> Self {
        Self { id: TypeId::of::<T>(), name: type_name::<T>() }
    }

    pub(crate) fn mistaken_for(self, supplied: Self, tool: &str) -> String {
        format!(
            "the tool `{tool}` takes a `#[context]` value of type `{}`, and the host supplied a `{}`: supply the \
             first, or take the second",
            self.name, supplied.name
        )
    }

    pub(crate) fn unmet_for(self, tool: &str) -> Unmet {
        Unmet { tool: tool.to_owned(), type_name: self.name }
    }
}

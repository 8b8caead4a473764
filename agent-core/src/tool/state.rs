//! The state behind tool methods.

use std::fmt;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::{Asking, Opaque, ToolContext, ToolError};

/// State that tools may change and the host can still reach. Clones share one value.
///
/// ```
/// use agent_core::{Shared, tool, tools};
///
/// struct Counter(u32);
///
/// #[tool]
/// impl Counter {
///     /// Count one more.
///     #[tool]
///     fn bump(&mut self) { self.0 += 1; }
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), agent_core::ToolError> {
/// let counter = Shared::new(Counter(0));
/// tools![Counter = counter.clone()].call("bump", "{}").await?;
/// assert_eq!(counter.read().await.0, 1);
/// # Ok(()) }
/// ```
#[derive(Default)]
pub struct Shared<T: ?Sized>(pub(crate) Lock<T>);

pub(crate) type Lock<T> = Arc<RwLock<Guarded<T>>>;

#[derive(Debug, Default)]
pub struct Guarded<T: ?Sized> {
    /// Set while a `&mut self` body runs, so that it stays set if the body never returns.
    half_written: bool,
    value: T,
}

impl<T> Shared<T> {
    /// Shares `value`.
    pub fn new(value: T) -> Self {
        Self(Arc::new(RwLock::new(Guarded { value, half_written: false })))
    }

    /// The value, unless a clone of this is still in use.
    pub fn into_inner(self) -> Option<T> {
        Arc::into_inner(self.0).map(|lock| lock.into_inner().value)
    }
}

impl<T: ?Sized> Shared<T> {
    /// Reads the state. `&mut self` tools wait while the guard is held.
    pub async fn read(&self) -> impl Deref<Target = T> {
        RwLockReadGuard::map(self.0.read().await, |guarded| &guarded.value)
    }

    /// Changes the state. All its tools wait while the guard is held.
    pub async fn write(&self) -> impl DerefMut<Target = T> {
        RwLockWriteGuard::map(self.0.write().await, |guarded| &mut guarded.value)
    }

    /// False after a `&mut self` call panicked or timed out midway. Its tools are then
    /// `not_available` until [`mark_sound`](Self::mark_sound).
    pub async fn is_sound(&self) -> bool {
        !self.0.read().await.half_written
    }

    /// Says that the state has been checked or repaired, so that its tools serve calls again.
    pub async fn mark_sound(&self) {
        self.0.write().await.half_written = false;
    }
}

impl<T: ?Sized> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: ?Sized> fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shared").finish_non_exhaustive()
    }
}

/// How the tools of one catalog entry reach their state.
#[derive(Debug)]
pub enum Handle<T: ?Sized> {
    /// Nothing writes it, so it has no lock.
    Plain(Arc<T>),
    /// A tool or the host writes it.
    Locked(Shared<T>),
    /// The same, for a trait object that the host holds as `Shared<Box<dyn Trait>>`.
    Boxed(Shared<Box<T>>),
}

impl<T: ?Sized> Clone for Handle<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Plain(state) => Self::Plain(state.clone()),
            Self::Locked(state) => Self::Locked(state.clone()),
            Self::Boxed(state) => Self::Boxed(state.clone()),
        }
    }
}

#[expect(clippy::missing_errors_doc, reason = "only expansions call these")]
impl<T: ?Sized> Handle<T> {
    /// The `Shared`, if there is one.
    pub(crate) fn shared(&self) -> Option<Opaque>
    where
        T: Send + Sync + 'static,
    {
        match self {
            Self::Plain(_) => None,
            Self::Locked(shared) => Some(Arc::new(shared.clone())),
            Self::Boxed(shared) => Some(Arc::new(shared.clone())),
        }
    }

    /// For a `&self` method.
    pub async fn read(&self, ctx: &ToolContext) -> Result<Reading<T>, ToolError> {
        match self {
            Self::Plain(state) => Ok(Reading::Plain(state.clone())),
            Self::Locked(Shared(lock)) => sound(lock.clone().read_owned(), ctx).await.map(Reading::Locked),
            Self::Boxed(Shared(lock)) => sound(lock.clone().read_owned(), ctx).await.map(Reading::Boxed),
        }
    }

    /// For a `&mut self` method.
    pub async fn write(&self, ctx: &ToolContext) -> Result<Writing<T>, ToolError> {
        let guard = match self {
            Self::Plain(_) => return Err(ToolError::hidden("the state has no lock")),
            Self::Locked(Shared(lock)) => WriteGuard::Locked(sound(lock.clone().write_owned(), ctx).await?),
            Self::Boxed(Shared(lock)) => WriteGuard::Boxed(sound(lock.clone().write_owned(), ctx).await?),
        };
        Ok(Writing { guard, asking: ctx.asking.clone() })
    }

    /// For a `self: Arc<Self>` method.
    pub fn arc(&self) -> Result<Arc<T>, ToolError> {
        let Self::Plain(state) = self else { return Err(ToolError::hidden("the state is not in an `Arc`")) };
        Ok(state.clone())
    }
}

/// Waits for a lock, and refuses a state that was left half written.
async fn sound<T: ?Sized, Guard: Deref<Target = Guarded<T>>>(
    locking: impl Future<Output = Guard>,
    ctx: &ToolContext,
) -> Result<Guard, ToolError> {
    ctx.wait();
    let guard = locking.await;
    if guard.half_written {
        let error =
            ToolError::not_available("An earlier call stopped midway, so this tool is out of service.");
        return Err(error
            .with_retryable(false)
            .with_source("check the state, which `Catalog::state` gives, then call `Shared::mark_sound`"));
    }
    Ok(guard)
}

#[derive(Debug)]
pub enum Reading<T: ?Sized> {
    Plain(Arc<T>),
    Locked(OwnedRwLockReadGuard<Guarded<T>>),
    Boxed(OwnedRwLockReadGuard<Guarded<Box<T>>>),
}

impl<T: ?Sized> Reading<T> {
    pub fn get(&self) -> &T {
        match self {
            Self::Plain(state) => state,
            Self::Locked(guard) => &guard.value,
            Self::Boxed(guard) => &guard.value,
        }
    }
}

pub struct Writing<T: ?Sized> {
    guard: WriteGuard<T>,
    asking: Option<Arc<Asking>>,
}

enum WriteGuard<T: ?Sized> {
    Locked(OwnedRwLockWriteGuard<Guarded<T>>),
    Boxed(OwnedRwLockWriteGuard<Guarded<Box<T>>>),
}

impl<T: ?Sized> Writing<T> {
    pub fn get(&self) -> &T {
        match &self.guard {
            WriteGuard::Locked(guard) => &guard.value,
            WriteGuard::Boxed(guard) => &guard.value,
        }
    }

    pub fn begin(&mut self) -> &mut T {
        self.marked(true)
    }

    pub fn finish(mut self) {
        self.marked(false);
    }

    pub(crate) fn marked(&mut self, half_written: bool) -> &mut T {
        match &mut self.guard {
            WriteGuard::Locked(guard) => {
                guard.half_written = half_written;
                &mut guard.value
            }
            WriteGuard::Boxed(guard) => {
                guard.half_written = half_written;
                &mut guard.value
            }
        }
    }
}

/// A body that a run drops at a form has not stopped midway, if it says that it has changed nothing.
impl<T: ?Sized> Drop for Writing<T> {
    fn drop(&mut self) {
        if self.asking.as_ref().is_some_and(|asking| asking.has_ended_before_any_effect()) {
            self.marked(false);
        }
    }
}

impl<T: ?Sized> fmt::Debug for Writing<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Writing").finish_non_exhaustive()
    }
}

//! A store whose writes a test can watch or fail.

use agent_core::BoxFuture;
use agent_core::store::{Log, LogSummary, Store, StoreError};

pub type Written<'a> = BoxFuture<'a, Result<(), StoreError>>;

/// A store or one of its logs, and what is done in place of `append`.
pub struct Intercepted<T, F>(T, F);

pub fn intercepted<S, F: Fn(&dyn Log, String) -> Written<'_>>(store: S, append: F) -> Intercepted<S, F> {
    Intercepted(store, append)
}

impl<S: Store, F: Fn(&dyn Log, String) -> Written<'_> + Clone + Send + Sync + 'static> Store
    for Intercepted<S, F>
{
    fn lock<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Box<dyn Log>, StoreError>> {
        Box::pin(async { Ok(Box::new(Intercepted(self.0.lock(key).await?, self.1.clone())) as _) })
    }

    fn read<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Vec<String>, StoreError>> {
        self.0.read(key)
    }

    fn list<'a>(&'a self, prefix: &'a str) -> BoxFuture<'a, Result<Vec<LogSummary>, StoreError>> {
        self.0.list(prefix)
    }

    fn delete<'a>(&'a self, keys: &'a [String]) -> Written<'a> {
        self.0.delete(keys)
    }
}

impl<F: Fn(&dyn Log, String) -> Written<'_> + Send + Sync> Log for Intercepted<Box<dyn Log>, F> {
    fn append(&self, record: String) -> Written<'_> {
        self.1(&*self.0, record)
    }
}

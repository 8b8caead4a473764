//! A store that lasts as long as its process.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::future::ready;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use super::{Log, LogSummary, Store, StoreError};
use crate::BoxFuture;
use crate::tool::Cancel;

/// A [`Store`] in memory, for tests and for approvals that need not survive a restart. Clones share it.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<Logs>>);

#[derive(Default)]
struct Logs {
    by_key: BTreeMap<String, (SystemTime, Vec<String>)>,
    due: HashMap<String, SystemTime>,
    locked: HashMap<String, Holder>,
}

#[derive(Default)]
struct Holder {
    signal: Cancel,
    /// What [`Log::set_due`] was last given, if it was called.
    due: Option<Option<SystemTime>>,
}

impl Logs {
    fn summary(&self, key: &str) -> Option<LogSummary> {
        let (at, records) = self.by_key.get(key)?;
        Some(LogSummary::new(key.to_owned(), *at, records.last()?.clone()))
    }
}

struct Locked {
    store: MemoryStore,
    key: String,
}

impl MemoryStore {
    /// An empty store.
    pub fn new() -> Self {
        Self::default()
    }

    fn logs(&self) -> MutexGuard<'_, Logs> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Store for MemoryStore {
    fn lock<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Box<dyn Log>, StoreError>> {
        let mut logs = self.logs();
        let is_free = !logs.locked.contains_key(key);
        logs.locked.entry(key.to_owned()).or_default();
        let log = is_free.then(|| Box::new(Locked { store: self.clone(), key: key.to_owned() }) as _);
        Box::pin(ready(log.ok_or_else(StoreError::busy)))
    }

    fn read<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Vec<String>, StoreError>> {
        self.read_from(key, 0)
    }

    fn read_from<'a>(
        &'a self,
        key: &'a str,
        skipped: usize,
    ) -> BoxFuture<'a, Result<Vec<String>, StoreError>> {
        let logs = self.logs();
        let records = logs.by_key.get(key).and_then(|(_, records)| records.get(skipped..));
        Box::pin(ready(Ok(records.unwrap_or_default().to_vec())))
    }

    fn list<'a>(&'a self, prefix: &'a str) -> BoxFuture<'a, Result<Vec<LogSummary>, StoreError>> {
        let logs = self.logs();
        let matching = logs.by_key.range(prefix.to_owned()..).take_while(|(key, _)| key.starts_with(prefix));
        Box::pin(ready(Ok(matching.filter_map(|(key, _)| logs.summary(key)).collect())))
    }

    fn due<'a>(
        &'a self,
        prefix: &'a str,
        now: SystemTime,
        limit: usize,
    ) -> BoxFuture<'a, Result<Option<Vec<LogSummary>>, StoreError>> {
        let logs = self.logs();
        let mut due: Vec<_> = logs.due.iter().map(|(key, at)| (*at, key)).collect();
        due.retain(|(at, key)| *at <= now && key.starts_with(prefix) && !logs.locked.contains_key(*key));
        due.sort_unstable();
        Box::pin(ready(Ok(Some(due.iter().filter_map(|(_, key)| logs.summary(key)).take(limit).collect()))))
    }

    fn signal<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<bool, StoreError>> {
        let signal = self.logs().locked.get(key).map(|holder| holder.signal.clone());
        Box::pin(ready(Ok(signal.inspect(Cancel::cancel).is_some())))
    }

    fn delete<'a>(&'a self, keys: &'a [String]) -> BoxFuture<'a, Result<(), StoreError>> {
        let mut logs = self.logs();
        for key in keys {
            logs.by_key.remove(key);
            logs.due.remove(key);
        }
        Box::pin(ready(Ok(())))
    }
}

impl Log for Locked {
    fn append(&self, record: String) -> BoxFuture<'_, Result<(), StoreError>> {
        self.restore(vec![record], SystemTime::now())
    }

    fn restore(&self, more: Vec<String>, at: SystemTime) -> BoxFuture<'_, Result<(), StoreError>> {
        let mut logs = self.store.logs();
        let (updated_at, records) = logs.by_key.entry(self.key.clone()).or_insert((at, Vec::new()));
        *updated_at = at;
        records.extend(more);
        Box::pin(ready(Ok(())))
    }

    fn set_due(&self, at: Option<SystemTime>) {
        if let Some(holder) = self.store.logs().locked.get_mut(&self.key) {
            holder.due = Some(at);
        }
    }

    fn signalled(&self) -> BoxFuture<'static, ()> {
        let signal = self.store.logs().locked.get(&self.key).map(|holder| holder.signal.clone());
        Box::pin(async move { signal.unwrap_or_default().cancelled().await })
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        // A locked log is never listed as due, and no crash can come first, so its time can wait until now.
        let mut logs = self.store.logs();
        match logs.locked.remove(&self.key).and_then(|holder| holder.due) {
            Some(Some(at)) if logs.by_key.contains_key(&self.key) => logs.due.insert(self.key.clone(), at),
            Some(_) => logs.due.remove(&self.key),
            None => None,
        };
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}

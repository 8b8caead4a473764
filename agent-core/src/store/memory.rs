//! A store that lasts as long as its process.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::future::ready;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use super::{Log, LogSummary, Store, StoreError};
use crate::BoxFuture;

/// A [`Store`] in memory, for tests and for approvals that need not survive a restart. Clones share it.
#[derive(Clone, Default)]
pub struct MemoryStore(Arc<Mutex<Logs>>);

#[derive(Default)]
struct Logs {
    by_key: BTreeMap<String, (SystemTime, Vec<String>)>,
    locked: HashSet<String>,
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
        let is_free = self.logs().locked.insert(key.to_owned());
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
        let listed = matching.filter_map(|(key, (at, records))| {
            Some(LogSummary::new(key.clone(), *at, records.last()?.clone()))
        });
        Box::pin(ready(Ok(listed.collect())))
    }

    fn delete<'a>(&'a self, keys: &'a [String]) -> BoxFuture<'a, Result<(), StoreError>> {
        keys.iter().for_each(|key| drop(self.logs().by_key.remove(key)));
        Box::pin(ready(Ok(())))
    }
}

impl Log for Locked {
    fn append(&self, record: String) -> BoxFuture<'_, Result<(), StoreError>> {
        let mut logs = self.store.logs();
        let now = SystemTime::now();
        let (updated_at, records) = logs.by_key.entry(self.key.clone()).or_insert((now, Vec::new()));
        *updated_at = now;
        records.push(record);
        Box::pin(ready(Ok(())))
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        self.store.logs().locked.remove(&self.key);
    }
}

impl fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStore").finish_non_exhaustive()
    }
}

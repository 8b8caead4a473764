//! The conversations that were used last, so that a turn need not read all the turns before it.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::conversation_log::ConversationLog;

/// Counted as the bytes of their records. The latest one stays whatever its size.
const MOST_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct Cache(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    by_key: HashMap<String, (u64, ConversationLog)>,
    by_age: BTreeMap<u64, String>,
    bytes: usize,
}

impl Cache {
    /// It leaves the cache, so that a run can add to its messages without copying them.
    pub(super) fn take(&self, key: &str) -> Option<ConversationLog> {
        self.entries().remove(key)
    }

    pub(super) fn put(&self, key: String, log: ConversationLog) {
        let mut entries = self.entries();
        entries.remove(&key);
        entries.bytes += log.bytes();
        while entries.bytes > MOST_BYTES
            && let Some((_, oldest)) = entries.by_age.pop_first()
        {
            entries.remove(&oldest);
        }
        let age = entries.by_age.last_key_value().map_or(0, |(newest, _)| newest + 1);
        entries.by_age.insert(age, key.clone());
        entries.by_key.insert(key, (age, log));
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Entries {
    fn remove(&mut self, key: &str) -> Option<ConversationLog> {
        let (age, log) = self.by_key.remove(key)?;
        self.by_age.remove(&age);
        self.bytes -= log.bytes();
        Some(log)
    }
}

//! Notes that a model keeps under keys.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use agent_core::{ToolError, tool};

const MAX_KEYS: usize = 1000;

/// A key-value memory, shared by every run of the catalogs that hold it.
///
/// To keep it beyond the process, give the catalog an `Arc<Memory>`, save [`entries`](Self::entries),
/// and `collect` them into a new one.
#[derive(Debug, Default)]
pub struct Memory(Mutex<BTreeMap<String, String>>);

#[tool]
impl Memory {
    /// An empty memory.
    pub fn new() -> Self {
        Self::default()
    }

    /// A copy of all that it holds.
    pub fn entries(&self) -> BTreeMap<String, String> {
        self.notes().clone()
    }

    /// Remember a value under a key, in place of any that is there.
    #[tool(idempotent, inline)]
    pub fn memory_set(
        &self,
        #[arg(length(min = 1, max = 200))] key: String,
        #[arg(length(max = 16_000))] value: String,
    ) -> Result<&'static str, ToolError> {
        let mut notes = self.notes();
        if notes.len() >= MAX_KEYS && !notes.contains_key(&key) {
            return Err(ToolError::conflict(format!("The memory is full, at {MAX_KEYS} keys. Delete one.")));
        }
        notes.insert(key, value);
        Ok("Remembered.")
    }

    /// Recall the value under a key.
    #[tool(read_only, inline)]
    pub fn memory_get(&self, key: &str) -> Result<String, ToolError> {
        let unknown = || ToolError::not_found("Nothing is remembered under that key.");
        self.notes().get(key).cloned().ok_or_else(unknown)
    }

    /// List the keys that are remembered.
    #[tool(read_only, inline)]
    pub fn memory_list(&self) -> Vec<String> {
        self.notes().keys().cloned().collect()
    }

    /// Forget a key, and learn whether it was there.
    #[tool(idempotent, destructive, inline)]
    pub fn memory_delete(&self, key: &str) -> bool {
        self.notes().remove(key).is_some()
    }

    fn notes(&self) -> MutexGuard<'_, BTreeMap<String, String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Memory {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        Self(Mutex::new(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect()))
    }
}

//! Notes that a model keeps under keys.

#![expect(clippy::missing_errors_doc, reason = "a tool's doc comment is written for the model")]

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use agent_core::{ToolContext, ToolError, tool};

const MAX_KEYS: usize = 1000;
/// For all owners together, since nothing bounds their number.
const MAX_BYTES: usize = 256 << 20;
/// What a note costs beyond its text.
const OVERHEAD: usize = 128;
/// Begins a saved key that names its owner, as `owned:["ada","port"]` does.
const OWNED: &str = "owned:";

/// A key-value memory. Each owner has their own notes, and the calls with no owner share theirs.
///
/// To keep it beyond the process, give the catalog an `Arc<Memory>`, save [`entries`](Self::entries),
/// and `collect` them into a new one.
///
/// ```
/// use std::sync::Arc;
///
/// use agent_core::{testing::call, tools};
/// use agent_tools::memory::Memory;
///
/// let memory = Arc::new(Memory::new());
/// call(&tools![Memory = memory.clone()], "memory_set", r#"{"key": "port", "value": "Oslo"}"#)?;
///
/// let restored: Memory = memory.entries().into_iter().collect();
/// assert_eq!(call(&tools![Memory = restored], "memory_get", r#"{"key": "port"}"#)?, "Oslo");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Default)]
pub struct Memory {
    notes: Mutex<Notes>,
    is_shared: bool,
}

type Owner = Option<String>;

#[derive(Default)]
struct Notes {
    by_owner: BTreeMap<Owner, BTreeMap<String, String>>,
    bytes: usize,
}

#[tool]
impl Memory {
    /// An empty memory.
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets all owners read and write the same notes: those that have no owner.
    #[must_use]
    pub fn shared(self) -> Self {
        Self { is_shared: true, ..self }
    }

    /// A copy of all that it holds. The key of a note that has an owner names them.
    pub fn entries(&self) -> BTreeMap<String, String> {
        let notes = self.notes();
        let all = notes.by_owner.iter().flat_map(|(owner, own)| own.iter().map(move |note| (owner, note)));
        all.map(|(owner, (key, value))| (saved_key(owner, key), value.clone())).collect()
    }

    /// Remember a value under a key, in place of any that is there.
    #[tool(idempotent, trusted_output, inline)]
    pub fn memory_set(
        &self,
        ctx: &ToolContext,
        #[arg(length(min = 1, max = 200))] key: String,
        #[arg(length(max = 16_000))] value: String,
    ) -> Result<&'static str, ToolError> {
        let owner = self.owner(ctx);
        let mut notes = self.notes();
        let own = notes.by_owner.get(&owner);
        let freed = own.and_then(|own| own.get(&key)).map(|old| cost(&key, old));
        if freed.is_none() && own.is_some_and(|own| own.len() >= MAX_KEYS) {
            return Err(ToolError::conflict(format!("The memory is full, at {MAX_KEYS} keys. Delete one.")));
        }
        if notes.bytes - freed.unwrap_or(0) + cost(&key, &value) > MAX_BYTES.max(notes.bytes) {
            return Err(ToolError::conflict(format!("The memory is full, at {MAX_BYTES} bytes.")));
        }
        notes.insert(owner, key, value);
        Ok("Remembered.")
    }

    /// Recall the value under a key.
    #[tool(read_only, private_output, inline)]
    pub fn memory_get(&self, ctx: &ToolContext, key: &str) -> Result<String, ToolError> {
        let value = self.notes().by_owner.get(&self.owner(ctx)).and_then(|own| own.get(key)).cloned();
        value.ok_or_else(|| ToolError::not_found("Nothing is remembered under that key."))
    }

    /// List the keys that are remembered.
    #[tool(read_only, private_output, inline)]
    pub fn memory_list(&self, ctx: &ToolContext) -> Vec<String> {
        self.notes().by_owner.get(&self.owner(ctx)).into_iter().flat_map(BTreeMap::keys).cloned().collect()
    }

    /// Forget a key, and learn whether it was there.
    #[tool(idempotent, destructive, inline)]
    pub fn memory_delete(&self, ctx: &ToolContext, key: &str) -> bool {
        self.notes().remove(&self.owner(ctx), key).is_some()
    }

    fn owner(&self, ctx: &ToolContext) -> Owner {
        ctx.owner().filter(|_| !self.is_shared).map(str::to_owned)
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Notes {
    fn insert(&mut self, owner: Owner, key: String, value: String) {
        self.remove(&owner, &key);
        self.bytes += cost(&key, &value);
        self.by_owner.entry(owner).or_default().insert(key, value);
    }

    fn remove(&mut self, owner: &Owner, key: &str) -> Option<String> {
        let own = self.by_owner.get_mut(owner)?;
        let value = own.remove(key)?;
        if own.is_empty() {
            self.by_owner.remove(owner);
        }
        self.bytes -= cost(key, &value);
        Some(value)
    }
}

fn cost(key: &str, value: &str) -> usize {
    OVERHEAD + key.len() + value.len()
}

fn saved_key(owner: &Owner, key: &str) -> String {
    // A model with no owner could otherwise choose a key that comes back as somebody's.
    if owner.is_none() && !key.starts_with(OWNED) {
        return key.to_owned();
    }
    format!("{OWNED}{}", serde_json::json!([owner, key]))
}

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Memory {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut notes = Notes::default();
        for (key, value) in entries {
            let saved: String = key.into();
            let owned = saved.strip_prefix(OWNED).and_then(|pair| serde_json::from_str(pair).ok());
            let (owner, key) = owned.unwrap_or((None, saved));
            notes.insert(owner, key, value.into());
        }
        Self { notes: Mutex::new(notes), is_shared: false }
    }
}

// The notes are their owners'.
impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memory").field("is_shared", &self.is_shared).finish_non_exhaustive()
    }
}

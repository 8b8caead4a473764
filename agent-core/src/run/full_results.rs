//! The whole text of the latest results that were cut, for the model to page through.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::id::digest;

const MOST_KEPT_BYTES: usize = 32 << 20;

/// Clones share one list.
#[derive(Clone, Default)]
pub(crate) struct FullResults(Arc<Mutex<VecDeque<FullResult>>>);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FullResult {
    pub(crate) id: String,
    #[serde(serialize_with = "write_text", deserialize_with = "read_text")]
    pub(crate) whole: Arc<str>,
    pub(crate) page_size: usize,
}

fn write_text<S: Serializer>(text: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(text)
}

fn read_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<str>, D::Error> {
    String::deserialize(deserializer).map(Arc::from)
}

impl FullResult {
    /// `None` if it alone is more than is kept.
    pub(crate) fn new(whole: &Arc<str>, page_size: usize) -> Option<Self> {
        // The letter keeps a model from sending the id back as a number. A digest is the same in a
        // replayed run, and never names another result after a restore, as a count would.
        (whole.len() <= MOST_KEPT_BYTES).then(|| Self {
            id: format!("r{}", digest(whole, 8)),
            whole: whole.clone(),
            page_size,
        })
    }
}

impl FullResults {
    /// Makes room by forgetting the oldest.
    pub(crate) fn keep(&self, result: FullResult) {
        let mut results = self.results();
        results.retain(|known| known.id != result.id);
        results.push_back(result);
        let mut used: usize = results.iter().map(|result| result.whole.len()).sum();
        while used > MOST_KEPT_BYTES {
            used -= results.pop_front().map_or(used, |oldest| oldest.whole.len());
        }
    }

    pub(crate) fn get(&self, id: &str) -> Option<FullResult> {
        self.results().iter().find(|result| result.id == id).cloned()
    }

    /// Oldest first.
    pub(crate) fn all(&self) -> Vec<FullResult> {
        self.results().iter().cloned().collect()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.results().is_empty()
    }

    fn results(&self) -> MutexGuard<'_, VecDeque<FullResult>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl From<Vec<FullResult>> for FullResults {
    fn from(results: Vec<FullResult>) -> Self {
        Self(Arc::new(Mutex::new(results.into())))
    }
}

impl Serialize for FullResults {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.all().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for FullResults {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(Self::from)
    }
}

impl fmt::Debug for FullResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FullResult").field(&self.id).finish()
    }
}

impl fmt::Debug for FullResults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.all().fmt(f)
    }
}

//! Finds a catalog's tools by name, and holds new ones to the rules of a catalog.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::{Catalog, CatalogError, Entry};

#[derive(Clone, Default)]
pub(super) struct Index {
    pub(super) entries: Vec<Arc<Entry>>,
    pub(super) positions: HashMap<String, usize>,
    /// For each tool, the tools that are `after` it.
    pub(super) followers: HashMap<String, Vec<String>>,
}

/// The tools of a catalog, in parts that it shares with the catalogs it was merged from. Each part is more than
/// twice as long as the next, so merging tools one by one copies each only a few times.
#[derive(Default)]
pub(super) struct Parts {
    parts: Vec<Arc<Index>>,
    /// Made when the catalog is first used.
    whole: OnceLock<Arc<Index>>,
    pub(super) refuses_writers: bool,
    pub(super) is_guarded: bool,
}

impl Index {
    /// Of entries whose names are known to differ.
    pub(super) fn of(entries: impl Iterator<Item = Arc<Entry>>) -> Self {
        let mut index = Self::default();
        entries.for_each(|entry| index.add(entry));
        index
    }

    fn add(&mut self, entry: Arc<Entry>) {
        let name = &entry.spec.name;
        self.positions.insert(name.clone(), self.entries.len());
        if let Some(after) = &entry.spec.after {
            self.followers.entry(after.clone()).or_default().push(name.clone());
        }
        self.entries.push(entry);
    }

    /// `is_earlier` knows the tools that these join, none of which is `after` one of these.
    fn check_order(&self, is_earlier: impl Fn(&str) -> bool) -> Result<(), CatalogError> {
        // Each tool has at most one `after`, so a walk that meets its own trail is in a circle.
        let mut reached_from = vec![None; self.entries.len()];
        for start in 0..self.entries.len() {
            let mut at = start;
            while reached_from[at].replace(start).is_none() {
                let spec = &self.entries[at].spec;
                let Some(after) = spec.after().filter(|after| !is_earlier(after)) else { break };
                let missing =
                    || CatalogError::MissingAfter { tool: spec.name.clone(), after: after.to_owned() };
                at = *self.positions.get(after).ok_or_else(missing)?;
                if reached_from[at] == Some(start) {
                    return Err(CatalogError::CircularAfter { tool: spec.name.clone() });
                }
            }
        }
        Ok(())
    }
}

impl Parts {
    pub(super) fn of(index: Index, refuses_writers: bool) -> Self {
        Self { parts: vec![Arc::new(index)], refuses_writers, ..Self::default() }
    }

    pub(super) fn copy(&self) -> Self {
        Self { parts: self.parts.clone(), whole: self.whole.clone(), ..*self }
    }

    pub(super) fn guarded_if(self, is_guarded: bool) -> Self {
        Self { is_guarded: self.is_guarded || is_guarded, ..self }
    }

    /// These tools, and then `more`.
    pub(super) fn with(&self, more: Vec<Arc<Entry>>) -> Result<Self, CatalogError> {
        let is_earlier = |name: &str| self.parts.iter().any(|part| part.positions.contains_key(name));
        let mut last = Index::default();
        for entry in more {
            let name = &entry.spec.name;
            if is_earlier(name) || last.positions.contains_key(name) {
                return Err(CatalogError::Duplicate { tool: name.clone() });
            }
            if self.refuses_writers && !entry.spec.is_read_only() {
                return Err(CatalogError::NotReadOnly { tool: name.clone() });
            }
            last.add(entry);
        }
        last.check_order(is_earlier)?;
        let leads_to_guard = last.entries.iter().flat_map(|entry| &entry.callees).any(Catalog::is_guarded);
        let mut parts = self.parts.clone();
        while let Some(short) = parts.pop_if(|part| part.entries.len() <= 2 * last.entries.len()) {
            if !short.entries.is_empty() {
                last = Index::of(short.entries.iter().cloned().chain(last.entries));
            }
        }
        parts.push(Arc::new(last));
        Ok(Self { parts, whole: OnceLock::new(), ..*self }.guarded_if(leads_to_guard))
    }

    #[inline]
    pub(super) fn whole(&self) -> &Index {
        self.whole.get_or_init(|| match self.parts.as_slice() {
            [only] => only.clone(),
            parts => Arc::new(Index::of(parts.iter().flat_map(|part| &part.entries).cloned())),
        })
    }
}

//! What a model or a script has read, as far as the guard cares.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::version::is_default;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Reading {
    /// The first untrusted thing, in words for an approver, such as "the result of `inbox`".
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) untrusted: Option<String>,
    /// The first private thing.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) private: Option<String>,
    /// What the user has typed.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) typed: Vec<Arc<str>>,
}

impl Reading {
    pub(crate) fn of_untrusted(source: &str) -> Self {
        Self { untrusted: Some(source.into()), ..Self::default() }
    }

    /// Messages that were added while nothing was guarded. Any result among them may be a private one.
    pub(crate) fn of_unknown_history(has_results: bool) -> Self {
        let private = has_results.then(|| "a result of unknown origin".into());
        Self { private, ..Self::of_untrusted("history of unknown origin") }
    }

    pub(crate) fn without_typed(&self) -> Self {
        Self { untrusted: self.untrusted.clone(), private: self.private.clone(), typed: Vec::new() }
    }

    pub(crate) fn add(&mut self, more: &Self) {
        self.untrusted = self.untrusted.take().or_else(|| more.untrusted.clone());
        self.private = self.private.take().or_else(|| more.private.clone());
        let known = self.typed.len();
        for text in &more.typed {
            if !self.typed[..known].contains(text) {
                self.typed.push(text.clone());
            }
        }
    }
}

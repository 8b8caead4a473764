//! How a conversation differs from what a store has of it.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::StoreError;
use crate::catalog::Approvals;
use crate::message::Message;
use crate::run::{Conversation, FullResult, Marks, Trust, Window};
use crate::version::{Grown, is_default};

#[derive(Serialize, Deserialize)]
pub(crate) struct Changes<'a> {
    /// This many of the first messages are as they were, and `messages` follow them.
    kept: usize,
    messages: Cow<'a, [Message]>,
    succeeded: Cow<'a, BTreeSet<String>>,
    loaded: Cow<'a, [String]>,
    #[serde(default, skip_serializing_if = "is_default")]
    approved: Cow<'a, Approvals>,
    /// Only if it has moved.
    #[serde(default, skip_serializing_if = "is_default")]
    window: Option<Cow<'a, Window>>,
    /// Only the new ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    full_results: Vec<FullResult>,
    /// Only if it has changed.
    #[serde(default, skip_serializing_if = "is_default")]
    trust: Option<Cow<'a, Trust>>,
    #[serde(default, skip_serializing_if = "is_default")]
    accounted: usize,
    /// Only those of `messages`.
    #[serde(default, skip_serializing_if = "is_default")]
    marks: Marks,
}

impl<'a> Changes<'a> {
    /// An outline will do for `before`, since `now` knows which of its messages are stored.
    pub(super) fn between(before: &Conversation, now: &'a Conversation) -> Self {
        let mut full_results = now.full_results.all();
        full_results.retain(|result| before.full_results.get(&result.id).is_none());
        Self {
            kept: now.stored,
            messages: now.messages()[now.stored..].into(),
            succeeded: Cow::Borrowed(&now.succeeded),
            loaded: now.loaded.as_slice().into(),
            approved: Cow::Borrowed(now.approved()),
            window: (now.frame() != before.frame()).then(|| Cow::Borrowed(now.frame())),
            full_results,
            trust: (now.trust != before.trust).then_some(Cow::Borrowed(&now.trust)),
            accounted: now.accounted,
            marks: now.marks_from(now.stored).to_vec(),
        }
    }

    /// All of `now` but its messages and its cut results, which are stored elsewhere.
    pub(super) fn beside_messages(now: &'a Conversation) -> Self {
        Self {
            full_results: Vec::new(),
            marks: now.marks_from(0).to_vec(),
            ..Self::between(&Conversation::new(), now)
        }
    }

    pub(super) fn apply(self, history: &mut Conversation) -> Result<(), StoreError> {
        if self.kept > history.messages().len() {
            return Err(StoreError::unreadable("some of its messages are missing"));
        }
        history.replace_from(self.kept, self.messages.into_owned());
        history.add_marks(self.marks);
        history.stored = history.messages().len();
        history.succeeded = self.succeeded.into_owned();
        history.loaded = self.loaded.into_owned();
        history.accounted = self.accounted.min(history.stored);
        if let Some(trust) = self.trust {
            history.trust = trust.into_owned();
        }
        history.grant(self.approved.into_owned());
        self.full_results.into_iter().for_each(|result| history.full_results.keep(result));
        if !self.window.as_deref().unwrap_or(history.frame()).fits(history.messages()) {
            return Err(StoreError::unreadable("its window does not fit its messages"));
        }
        if let Some(window) = self.window {
            history.set_frame(window.into_owned());
        }
        Ok(())
    }
}

impl Grown for Changes<'_> {
    fn needs_second(&self) -> bool {
        !self.approved.is_empty()
            || self.window.is_some()
            || !self.full_results.is_empty()
            || self.trust.is_some()
            || self.accounted > 0
            || !self.marks.is_empty()
    }
}

//! A saved conversation: which run has it, and what each run added.

use std::borrow::Cow;

use super::format::{self, ConversationEntry, Record};
use super::{Log, Runs, StoreError};
use crate::id::Id;
use crate::run::Conversation;

pub(super) struct ConversationLog(Vec<Record<ConversationEntry<'static>>>);

impl ConversationLog {
    pub(super) async fn lock(runs: &Runs, id: &str) -> Result<Box<dyn Log>, StoreError> {
        runs.store
            .lock(&runs.conversation_key(id))
            .await
            .map_err(|error| error.about(format_args!("conversation {id:?}")))
    }

    pub(super) async fn read(runs: &Runs, id: &str) -> Result<Self, StoreError> {
        let records = runs.store.read(&runs.conversation_key(id)).await?;
        let parsed: Result<_, _> = records.iter().map(|record| format::parse(record)).collect();
        parsed.map(Self).map_err(|error| error.about(format_args!("conversation {id:?}")))
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    pub(super) fn last_run(&self) -> Option<Id> {
        self.0.last().map(|record| record.run)
    }

    /// The run that has not given the conversation back.
    pub(super) fn taken_by(&self) -> Option<Id> {
        self.0
            .last()
            .filter(|record| matches!(record.entry, ConversationEntry::Taken))
            .map(|record| record.run)
    }

    pub(super) fn runs(&self) -> Vec<String> {
        let mut runs: Vec<String> = self.0.iter().map(|record| record.run.to_string()).collect();
        runs.dedup();
        runs
    }

    pub(super) fn history(&self) -> Conversation {
        fold(&self.0)
    }

    pub(super) fn history_after(&self, records: usize) -> Result<Conversation, StoreError> {
        self.0
            .get(..records)
            .map(fold)
            .ok_or_else(|| StoreError::unreadable("part of its conversation is missing"))
    }
}

fn fold(records: &[Record<ConversationEntry<'_>>]) -> Conversation {
    let mut history = Conversation::new();
    for record in records {
        if let ConversationEntry::Returned { kept, messages, succeeded, loaded, approved } = &record.entry {
            history.messages_mut().truncate(*kept);
            history.messages_mut().extend_from_slice(messages);
            history.succeeded = succeeded.clone().into_owned();
            history.loaded = loaded.to_vec();
            history.grant(approved.clone());
        }
    }
    history
}

/// Records only how `now` differs from `before`.
pub(super) async fn give_back(
    log: &dyn Log,
    run: Id,
    before: &Conversation,
    now: &Conversation,
) -> Result<(), StoreError> {
    let kept = before.messages().iter().zip(now.messages()).take_while(|(old, new)| old == new).count();
    let returned = ConversationEntry::Returned {
        kept,
        messages: now.messages()[kept..].into(),
        succeeded: Cow::Borrowed(&now.succeeded),
        loaded: now.loaded.as_slice().into(),
        approved: now.approved().clone(),
    };
    format::append(log, run, returned).await
}

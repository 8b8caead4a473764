//! A saved conversation: which run has it, and what each run added. Its log only grows.

use std::mem::replace;

use super::changes::Changes;
use super::format::{self, ConversationEntry, Record};
use super::{Log, Runs, StoreError};
use crate::id::Id;
use crate::run::Conversation;

/// What the first `records` of a log come to.
#[derive(Default)]
pub(super) struct ConversationLog {
    /// Only its outline while it is [lent](Self::lend).
    history: Conversation,
    records: usize,
    /// The records up to the last one that changed the history.
    settled: usize,
    last_run: Option<Id>,
    is_taken: bool,
    bytes: usize,
}

impl ConversationLog {
    /// Reads only the records that the cache lacks. [`keep`](Self::keep) puts it back there.
    pub(super) async fn read(runs: &Runs, id: &str) -> Result<Self, StoreError> {
        let key = runs.conversation_key(id);
        if let Some(known) = runs.cache.take(&key) {
            let records = runs.store.read_from(&key, known.records - 1).await?;
            // Otherwise it has been deleted since, and perhaps begun again.
            if let [last, newer @ ..] = records.as_slice()
                && format::run_of(last) == known.last_run
            {
                return known.fold(newer, id);
            }
        }
        Self::default().fold(&runs.store.read(&key).await?, id)
    }

    pub(super) fn keep(self, runs: &Runs, id: &str) {
        if self.records > 0 {
            runs.cache.put(runs.conversation_key(id), self);
        }
    }

    /// The history as it was after the first `records`.
    pub(super) async fn history_after(
        runs: &Runs,
        id: &str,
        records: usize,
    ) -> Result<Conversation, StoreError> {
        let now = Self::read(runs, id).await?;
        let latest = (now.settled..=now.records).contains(&records).then(|| now.history());
        now.keep(runs, id);
        if let Some(history) = latest {
            return Ok(history);
        }
        let all = runs.store.read(&runs.conversation_key(id)).await?;
        let first = all
            .get(..records)
            .ok_or_else(|| StoreError::unreadable("part of its conversation is missing"))?;
        Ok(Self::default().fold(first, id)?.history)
    }

    fn fold(mut self, records: &[String], id: &str) -> Result<Self, StoreError> {
        let about = |error: StoreError| error.about(format_args!("conversation {id:?}"));
        for text in records {
            let Record { run, entry, .. } = format::parse(text).map_err(about)?;
            self.count(run, matches!(entry, ConversationEntry::Taken), text.len());
            if let ConversationEntry::Returned(changes) = entry {
                changes.apply(&mut self.history).map_err(about)?;
            }
        }
        Ok(self)
    }

    fn count(&mut self, run: Id, is_taken: bool, bytes: usize) {
        self.records += 1;
        self.settled = if is_taken { self.settled } else { self.records };
        self.last_run = Some(run);
        self.is_taken = is_taken;
        self.bytes += bytes;
    }

    pub(super) fn len(&self) -> usize {
        self.records
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn last_run(&self) -> Option<Id> {
        self.last_run
    }

    /// The run that has not given the conversation back.
    pub(super) fn taken_by(&self) -> Option<Id> {
        self.last_run.filter(|_| self.is_taken)
    }

    pub(super) fn history(&self) -> Conversation {
        self.history.detached()
    }

    /// Gives the history away, so that its messages have one owner and can grow in place.
    pub(super) fn lend(&mut self) -> Conversation {
        let outline = self.history.outline();
        replace(&mut self.history, outline)
    }

    /// Takes back what was lent from a run that keeps the conversation. Says whether `now` still has all of it.
    pub(super) fn recall(&mut self, now: &Conversation) -> bool {
        let lent = self.history.stored;
        let is_whole = now.stored == lent;
        if is_whole {
            let accounted = self.history.accounted;
            let marks = std::mem::take(&mut self.history.marks);
            self.history.replace_from(0, now.messages()[..lent].to_vec());
            self.history.stored = lent;
            self.history.accounted = accounted;
            self.history.marks = marks;
        }
        is_whole
    }

    pub(super) async fn take(&mut self, log: &dyn Log, run: Id) -> Result<(), StoreError> {
        let bytes = format::append(log, run, ConversationEntry::Taken).await?;
        self.count(run, true, bytes);
        Ok(())
    }

    /// Records how `now` differs from the history that it was made of, and makes it the history.
    pub(super) async fn write(
        &mut self,
        log: &dyn Log,
        run: Id,
        now: Conversation,
    ) -> Result<(), StoreError> {
        let changes = Changes::between(&self.history, &now);
        let bytes = format::append(log, run, ConversationEntry::Returned(changes)).await?;
        self.count(run, false, bytes);
        self.history = now.detached();
        self.history.stored = now.messages().len();
        Ok(())
    }
}

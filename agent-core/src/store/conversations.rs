//! What a host can do with saved conversations.

use std::time::{Duration, SystemTime};

use super::conversation_log::ConversationLog;
use super::format::{self, ConversationEntry, Record, RunEntry, Source};
use super::locks::{holding, wait_if_leaving};
use super::runs::{Loaded, stop_of};
use super::{Log, LogSummary, RunSummary, Runs, StoreError, StoreErrorKind};
use crate::id::Id;
use crate::message::Message;
use crate::run::{Conversation, Fact, RunResult, State, Stop};

/// Some of an owner's conversations, the most recently changed first.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConversationPage {
    /// The conversations of this page.
    pub conversations: Vec<ConversationSummary>,
    /// What to give [`Runs::conversations`] for the next page, if there is one.
    pub next: Option<String>,
}

/// One conversation, as [`Runs::conversations`] gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConversationSummary {
    /// Its name.
    pub id: String,
    /// When a run last began or ended in it.
    pub updated_at: SystemTime,
}

impl Runs {
    /// All that was said in the conversation called `id`, which is nothing if it has not begun.
    ///
    /// # Errors
    ///
    /// `Unreadable` if a record is damaged or is from a newer release, and `Io` if the store fails.
    pub async fn conversation(&self, id: &str) -> Result<Conversation, StoreError> {
        wait_if_leaving(&self.conversation_key(id)).await;
        let saved = ConversationLog::read(self, id).await?;
        let history = saved.history();
        let run = saved.taken_by();
        saved.keep(self, id);
        Ok(match self.load_if_kept(run).await? {
            Some(Loaded { state, stop, .. }) => RunResult::new(state, stop).conversation,
            None => history,
        })
    }

    /// The latest run of the conversation called `id`, unless that has been deleted, or the conversation has
    /// been rewound since.
    ///
    /// # Errors
    ///
    /// `Unreadable` if a record is damaged or is from a newer release, and `Io` if the store fails.
    pub async fn last_run(&self, id: &str) -> Result<Option<RunSummary>, StoreError> {
        wait_if_leaving(&self.conversation_key(id)).await;
        let saved = ConversationLog::read(self, id).await?;
        let run_id = saved.last_run().map(|run| run.to_string());
        saved.keep(self, id);
        let Some(run_id) = run_id else { return Ok(None) };
        let log = self.store.list(&self.run_key(&run_id)).await?.pop();
        Ok(log.map(|log| RunSummary { run_id, stop: stop_of(&log), updated_at: log.updated_at }))
    }

    /// At most `limit` conversations. `cursor` is `None` for the first page, and then the last page's `next`.
    /// A conversation that changes meanwhile moves to the first page.
    ///
    /// # Errors
    ///
    /// - `Refused` if `limit` is 0, or `cursor` does not have the form that a page gives.
    /// - `Unreadable` if the key of a conversation is damaged, and `Io` if the store fails.
    pub async fn conversations(
        &self,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<ConversationPage, StoreError> {
        if limit == 0 {
            return Err(StoreError::refused("a page has to hold at least one conversation"));
        }
        let prefix = format!("conversation/{}", self.owner_prefix());
        let after = cursor.map(|cursor| self.place_of(cursor)).transpose()?;
        let after = after.as_ref().map(|(at, key)| (*at, key.as_str()));
        let logs = self.store.list_page(&prefix, after, limit.saturating_add(1)).await?;
        let summary = |log: &LogSummary| {
            let id = serde_json::from_str(log.key.strip_prefix(&prefix).unwrap_or_default());
            Ok(ConversationSummary { id: id.map_err(StoreError::unreadable)?, updated_at: log.updated_at })
        };
        let conversations: Vec<_> =
            logs.iter().take(limit).map(summary).collect::<Result<_, StoreError>>()?;
        let next = conversations.last().filter(|_| logs.len() > limit).map(|last| {
            let nanos = last.updated_at.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos();
            format!("{nanos}-{}", last.id)
        });
        Ok(ConversationPage { conversations, next })
    }

    fn place_of(&self, cursor: &str) -> Result<(SystemTime, String), StoreError> {
        let place = cursor.split_once('-').and_then(|(nanos, id)| {
            let at = SystemTime::UNIX_EPOCH.checked_add(Duration::from_nanos(nanos.parse().ok()?))?;
            Some((at, self.conversation_key(id)))
        });
        place.ok_or_else(|| StoreError::refused("the cursor is not one that a page of conversations gave"))
    }

    /// [Rewinds](Conversation::rewind) the conversation called `id` to its first `length` messages, and gives the
    /// others. Their text stays in the store, for the runs that had them, until the conversation is deleted.
    ///
    /// # Errors
    ///
    /// - `Busy` if a run is under way in the conversation.
    /// - `Refused` if its last run is suspended, or [`Conversation::rewind`] refuses `length`.
    /// - `Unreadable` if a record is damaged or is from a newer release, and `Io` if the store fails.
    pub async fn rewind(&self, id: &str, length: usize) -> Result<Vec<Message>, StoreError> {
        let log = self.lock_conversation(id).await?;
        holding(&*log, async {
            let mut saved = self.free_conversation(id, &*log).await?;
            let mut history = saved.history();
            let removed = history.rewind(length).map_err(|error| StoreError::refused(error.to_string()))?;
            if !removed.is_empty() {
                saved.write(&*log, Id::random(), history).await?;
            }
            saved.keep(self, id);
            Ok(removed)
        })
        .await
    }

    /// The conversation, taken back from a run that died or was dropped while it had it.
    pub(super) async fn free_conversation(
        &self,
        id: &str,
        log: &dyn Log,
    ) -> Result<ConversationLog, StoreError> {
        let saved = ConversationLog::read(self, id).await?;
        let Some(run) = saved.taken_by() else { return Ok(saved) };
        saved.keep(self, id);
        let Some(Loaded { state, stop, .. }) = self.load_if_kept(Some(run)).await? else {
            return ConversationLog::read(self, id).await;
        };
        if stop == Stop::Suspended {
            let message =
                format!("conversation {id:?} waits for a person in run {run}: resume or cancel that first");
            return Err(StoreError::refused(message));
        }
        let state = if stop == Stop::Unfinished { self.give_up(&run.to_string()).await? } else { state };
        self.give_back(id, log, state).await
    }

    async fn give_back(
        &self,
        id: &str,
        log: &dyn Log,
        mut state: State,
    ) -> Result<ConversationLog, StoreError> {
        state.close_turn();
        let mut saved = ConversationLog::read(self, id).await?;
        state.conversation.note_changes_since(&saved.history());
        saved.write(log, state.id, state.conversation).await?;
        Ok(saved)
    }

    /// Before a run is erased that still has its conversation, and with it the only copy of that turn.
    /// The caller has locked the run. One that cannot be read has nothing to give.
    pub(super) async fn rescue_turn_of(&self, run_id: &str) -> Result<(), StoreError> {
        let rescued = async {
            let began = format::parse(&self.records_of(run_id).await?[0])?;
            let RunEntry::Began { history: Source::Saved { conversation: id, .. }, .. } = began.entry else {
                return Ok(());
            };
            let last = self.store.list(&self.conversation_key(&id)).await?.pop();
            let last = last.map(|log| format::parse(&log.last_record)).transpose()?;
            if !matches!(last, Some(Record { run, entry: ConversationEntry::Taken, .. }) if run == began.run)
            {
                return Ok(());
            }
            let log = self.lock_conversation(&id).await?;
            holding(&*log, async {
                let mut state = self.load(run_id).await?.state;
                [Fact::Resumed, Fact::Halted(Stop::Cancelled.into())]
                    .into_iter()
                    .for_each(|fact| state.apply(fact));
                self.give_back(&id, &*log, state).await.map(drop)
            })
            .await
        };
        match rescued.await {
            Err(error) if error.kind() == StoreErrorKind::Unreadable => Ok(()),
            outcome => outcome,
        }
    }
}

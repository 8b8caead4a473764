//! What a host can do with saved conversations.

use std::time::{Duration, SystemTime};

use super::conversation_log::ConversationLog;
use super::locks::holding;
use super::runs::Loaded;
use super::{Log, LogSummary, Runs, StoreError};
use crate::id::Id;
use crate::message::Message;
use crate::run::{Conversation, RunResult, Stop};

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
    pub async fn conversation(&self, id: &str) -> Result<Conversation, StoreError> {
        let saved = ConversationLog::read(self, id).await?;
        let history = saved.history();
        let run = saved.taken_by();
        saved.keep(self, id);
        Ok(match self.load_if_kept(run).await? {
            Some(Loaded { state, stop, .. }) => RunResult::new(state, stop).conversation,
            None => history,
        })
    }

    /// At most `limit` conversations. `cursor` is `None` for the first page, and then the last page's `next`.
    /// A conversation that changes meanwhile moves to the first page.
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
        let mut state = if stop == Stop::Unfinished { self.give_up(&run.to_string()).await? } else { state };
        state.close_turn();
        let mut saved = ConversationLog::read(self, id).await?;
        state.conversation.note_changes_since(&saved.history());
        saved.write(log, run, state.conversation).await?;
        Ok(saved)
    }
}

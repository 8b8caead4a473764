//! A saved run while it is being driven.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use futures_util::future::{OptionFuture, join};
use tokio::sync::Mutex;

use super::conversation_log::ConversationLog;
use super::format::{self, RunEntry};
use super::locks::Leaving;
use super::{Log, Patience, Runs, StoreError};
use crate::id::Id;
use crate::message::Content;
use crate::run::{Fact, Limits, State, Stop};

/// The sole right to add to a run, and to its conversation.
pub(crate) struct Journal {
    /// Agents used as tools write here too. `None` once the run has been let go.
    logs: Mutex<Option<Logs>>,
    keys: Vec<String>,
    /// After a write has failed nothing more is written, since that would leave a gap.
    failure: OnceLock<StoreError>,
    pub(crate) patience: Patience,
}

pub(super) struct Logs {
    runs: Runs,
    pub(super) run_id: Id,
    pub(super) run: Box<dyn Log>,
    conversation: Option<HeldConversation>,
}

struct HeldConversation {
    id: String,
    log: Box<dyn Log>,
    saved: ConversationLog,
}

impl Logs {
    pub(super) fn new(runs: &Runs, run_id: Id, run: Box<dyn Log>) -> Self {
        Self { runs: runs.clone(), run_id, run, conversation: None }
    }

    /// Gives the log back, with the place for what it holds.
    pub(super) fn hold_conversation(
        &mut self,
        id: &str,
        log: Box<dyn Log>,
    ) -> (&dyn Log, &mut ConversationLog) {
        let held = HeldConversation { id: id.to_owned(), log, saved: ConversationLog::default() };
        let HeldConversation { log, saved, .. } = self.conversation.insert(held);
        (&**log, saved)
    }

    pub(super) async fn release_conversation(&mut self) {
        if let Some(held) = self.conversation.take() {
            held.log.release().await;
        }
    }

    pub(super) async fn release(self) {
        let conversation = OptionFuture::from(self.conversation.as_ref().map(|held| held.log.release()));
        join(self.run.release(), conversation).await;
    }
}

impl Journal {
    pub(super) fn new(logs: Logs) -> Self {
        let mut keys = vec![logs.runs.run_key(&logs.run_id.to_string())];
        keys.extend(logs.conversation.as_ref().map(|held| logs.runs.conversation_key(&held.id)));
        Self { logs: Mutex::new(Some(logs)), keys, failure: OnceLock::new(), patience: Patience::default() }
    }

    pub(crate) async fn record(&self, run: Id, fact: &Fact) -> Result<(), StoreError> {
        self.write(run, RunEntry::Fact(Cow::Borrowed(fact))).await
    }

    pub(crate) async fn nest(&self, run: Id, limits: Limits, prompt: &[Content]) -> Result<(), StoreError> {
        self.write(run, RunEntry::Nested { limits, prompt: prompt.into() }).await
    }

    async fn write(&self, run: Id, entry: RunEntry<'_>) -> Result<(), StoreError> {
        let logs = self.logs.lock().await;
        if self.failure.get().is_none() {
            let log = &logs.as_ref().ok_or_else(|| StoreError::refused("the run has been let go"))?.run;
            self.attempt(format::append(&**log, run, entry)).await;
        }
        self.outcome()
    }

    /// Says that a run which is resumed has its conversation again.
    pub(crate) async fn retake_conversation(&self, run: Id) {
        if let Some(Logs { conversation: Some(held), .. }) = &mut *self.logs.lock().await {
            self.attempt(held.saved.take(&*held.log, run)).await;
        }
    }

    /// Lets the run go, and gives the first write that failed, if one did.
    pub(crate) async fn close(&self, state: &State, stop: Stop) -> Result<(), StoreError> {
        let mut logs = self.logs.lock().await;
        if let Some(Logs { runs, conversation: Some(HeldConversation { id, log, saved }), .. }) = &mut *logs
            && self.failure.get().is_none()
        {
            let is_up_to_date = match stop {
                Stop::Suspended => saved.recall(&state.conversation),
                _ => self.attempt(saved.write(&**log, state.id, state.conversation.clone())).await,
            };
            if is_up_to_date {
                std::mem::take(saved).keep(runs, id);
            }
        }
        drop(logs);
        self.release().await;
        self.outcome()
    }

    /// Lets the run go without writing more.
    pub(crate) async fn release(&self) {
        let logs = self.logs.lock().await.take();
        if let Some(logs) = logs {
            let _ = self.patience.bound(logs.release()).await;
        }
    }

    /// Lets a run go that is being dropped, after `last`. Its calls may hold on to the journal for longer.
    pub(crate) fn leave(self: &Arc<Self>, run: Id, last: Option<Fact>) {
        let Ok(runtime) = tokio::runtime::Handle::try_current() else { return };
        if last.is_none()
            && let Ok(mut logs) = self.logs.try_lock()
        {
            return drop(logs.take());
        }
        let leaving = Leaving::announce(self.keys.clone());
        let journal = self.clone();
        runtime.spawn(async move {
            if let Some(fact) = last {
                let _ = journal.record(run, &fact).await;
            }
            journal.release().await;
            drop(leaving);
        });
    }

    /// Says whether it was written.
    async fn attempt<T>(&self, write: impl Future<Output = Result<T, StoreError>>) -> bool {
        let failure = self.patience.bound(write).await.flatten().err();
        let is_written = failure.is_none();
        if let Some(error) = failure {
            let _ = self.failure.set(error.about("the run stopped, because it could not be saved"));
        }
        is_written
    }

    fn outcome(&self) -> Result<(), StoreError> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}

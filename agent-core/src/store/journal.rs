//! A saved run while it is being driven.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use futures_util::future::{join3, select_all};
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use super::conversation_log::ConversationLog;
use super::due::{AT_ONCE, due_when_left};
use super::format::{self, RunEntry};
use super::locks::Leaving;
use super::{Log, Patience, Runs, StoreError};
use crate::id::Id;
use crate::message::Content;
use crate::run::{Fact, Limits, State, Stop};
use crate::tool::{Cancel, FolderMark};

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
    /// The mark of the run's folder, for as long as the log lacks it.
    pub(super) unrecorded_folder: Option<Arc<FolderMark>>,
}

struct HeldConversation {
    id: String,
    log: Box<dyn Log>,
    saved: ConversationLog,
}

impl Logs {
    pub(super) fn new(runs: &Runs, run_id: Id, run: Box<dyn Log>) -> Self {
        Self { runs: runs.clone(), run_id, run, conversation: None, unrecorded_folder: None }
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

    /// The run goes last, so that whoever finds it free finds its conversation free too.
    pub(super) async fn release(mut self) {
        self.release_conversation().await;
        self.run.release().await;
    }

    /// Should this process die after the record, the run is a worker's to take over.
    async fn append(&self, run: Id, entry: RunEntry<'_>) -> Result<usize, StoreError> {
        self.run.set_due(AT_ONCE);
        format::append(&*self.run, run, entry).await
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
        let mut logs = self.logs.lock().await;
        self.outcome()?;
        let logs = logs.as_mut().ok_or_else(|| StoreError::refused("the run has been let go"))?;
        self.record_folder(logs).await;
        self.outcome()?;
        // The last record says where the run stands, so nothing may follow this one.
        if run == logs.run_id
            && matches!(&entry, RunEntry::Fact(fact) if matches!(**fact, Fact::Released { .. }))
        {
            logs.unrecorded_folder = None;
        }
        self.attempt(logs.append(run, entry)).await;
        self.outcome()
    }

    async fn record_folder(&self, logs: &mut Logs) {
        if let Some(mark) = logs.unrecorded_folder.take_if(|mark| mark.made.is_cancelled())
            && self.failure.get().is_none()
        {
            self.attempt(logs.append(logs.run_id, RunEntry::Folder { mark: mark.id })).await;
        }
    }

    /// Throws `cancel` when the run is signalled or loses a lock, for as long as the result lives. That takes a
    /// task, since a streamed run stands still while its reader does, and its calls do not.
    pub(crate) async fn watch(self: &Arc<Self>, cancel: Cancel) -> JoinSet<()> {
        let mut task = JoinSet::new();
        let Some(logs) = &*self.logs.lock().await else { return task };
        let signalled = logs.run.signalled();
        let lost = std::iter::once(&logs.run).chain(logs.conversation.iter().map(|held| &held.log));
        let lost = select_all(lost.map(|log| log.lost()));
        let folder = logs.unrecorded_folder.clone();
        let journal = self.clone();
        let mut watching = Box::pin(async move {
            let signalled = async {
                signalled.await;
                cancel.cancel();
            };
            // The failure comes first, so that the run is not recorded as a cancelled one.
            let lost = async {
                journal.fail(lost.await.0);
                cancel.cancel();
            };
            // The call that makes the folder may fill it and then work for long, with no other record.
            let folder = async {
                let Some(mark) = folder else { return };
                mark.made.cancelled().await;
                if let Some(logs) = &mut *journal.logs.lock().await {
                    journal.record_folder(logs).await;
                }
            };
            join3(signalled, lost, folder).await;
        });
        // A signal that is already there has to stop the run before its first step.
        if watching.as_mut().now_or_never().is_none() {
            task.spawn(watching);
        }
        task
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
        if let Some(logs) = logs.as_ref().filter(|_| self.failure.get().is_none()) {
            logs.run.set_due(due_when_left(state, stop));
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
            self.fail(error);
        }
        is_written
    }

    fn fail(&self, cause: StoreError) {
        let _ = self.failure.set(cause.about("the run stopped, because it could not be saved"));
    }

    fn outcome(&self) -> Result<(), StoreError> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}

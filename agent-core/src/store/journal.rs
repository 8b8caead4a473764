//! A saved run while it is being driven.

use std::borrow::Cow;
use std::sync::OnceLock;

use tokio::sync::Mutex;

use super::conversation_log::{ConversationLog, give_back};
use super::format::{self, ConversationEntry, RunEntry, Setup, Source};
use super::runs::Loaded;
use super::{Log, Runs, StoreError};
use crate::id::Id;
use crate::message::Content;
use crate::run::{Conversation, Fact, Limits, State, Stop};
use crate::tool::RunFolder;

/// The sole right to add to a run, and to its conversation.
pub(crate) struct Journal {
    /// Agents used as tools write here too. `None` once the run has been let go.
    logs: Mutex<Option<Logs>>,
    /// After a write has failed nothing more is written, since that would leave a gap.
    failure: OnceLock<StoreError>,
}

struct Logs {
    run: Box<dyn Log>,
    /// With the history that it holds so far.
    conversation: Option<(Box<dyn Log>, Conversation)>,
}

/// A saved run that is ready to be driven.
pub(crate) struct Opened {
    pub(crate) state: State,
    pub(crate) setup: Setup,
    pub(crate) journal: Journal,
    /// It is kept unless the run ends for good.
    pub(crate) folder: RunFolder,
    /// It cannot go on, because later runs have continued its conversation.
    pub(crate) is_overtaken: bool,
}

impl Runs {
    /// Saves a run that begins with `history`, or with the saved conversation called `conversation`.
    pub(crate) async fn begin(
        &self,
        limits: Limits,
        prompt: Vec<Content>,
        (history, conversation): (Conversation, Option<String>),
        setup: Setup,
    ) -> Result<Opened, StoreError> {
        let id = Id::unguessable();
        let (source, history, conversation) = match conversation {
            None => (Source::Given(history.clone()), history, None),
            Some(conversation) => {
                let log = ConversationLog::lock(self, &conversation).await?;
                let saved = self.free_conversation(&conversation, &*log).await?;
                let history = saved.history();
                if !history.can_be_asked(&prompt) {
                    return Err(StoreError::refused("the prompt is empty"));
                }
                format::append(&*log, id, ConversationEntry::Taken).await?;
                (Source::Saved { conversation, records: saved.len() }, history.clone(), Some((log, history)))
            }
        };
        let run = self.lock_run(&id.to_string()).await?;
        let began = RunEntry::Began {
            limits,
            prompt: prompt.as_slice().into(),
            history: source,
            setup: Cow::Borrowed(&setup),
        };
        format::append(&*run, id, began).await?;
        Ok(self.opened(State::new(id, limits, history, prompt), setup, Logs { run, conversation }))
    }

    /// The conversation, taken back from a run that died or was dropped while it had it.
    async fn free_conversation(&self, id: &str, log: &dyn Log) -> Result<ConversationLog, StoreError> {
        let saved = ConversationLog::read(self, id).await?;
        let Some(Loaded { state, stop, .. }) = self.open_run_of(&saved).await? else { return Ok(saved) };
        if stop == Stop::Suspended {
            let message = format!(
                "conversation {id:?} waits for a person in run {}: resume or cancel that first",
                state.id
            );
            return Err(StoreError::refused(message));
        }
        let mut state =
            if stop == Stop::Unfinished { self.give_up(&state.id.to_string()).await? } else { state };
        state.close_turn();
        give_back(log, state.id, &saved.history(), &state.conversation).await?;
        ConversationLog::read(self, id).await
    }

    /// Takes a saved run over. Nothing is written yet.
    pub(crate) async fn reopen(&self, run_id: &str) -> Result<Opened, StoreError> {
        let run = self.lock_run(run_id).await?;
        let Loaded { state, setup, conversation, .. } = self.load(run_id).await?;
        let Some(id) = conversation else {
            return Ok(self.opened(state, setup, Logs { run, conversation: None }));
        };
        let log = ConversationLog::lock(self, &id).await?;
        let saved = ConversationLog::read(self, &id).await?;
        let is_overtaken = saved.last_run() != Some(state.id);
        let conversation = (!is_overtaken).then(|| (log, saved.history()));
        Ok(Opened { is_overtaken, ..self.opened(state, setup, Logs { run, conversation }) })
    }

    fn opened(&self, state: State, setup: Setup, logs: Logs) -> Opened {
        let journal = Journal { logs: Mutex::new(Some(logs)), failure: OnceLock::new() };
        let folder = RunFolder::new(state.id, self.store.folder());
        folder.keep(true);
        Opened { state, setup, journal, folder, is_overtaken: false }
    }
}

impl Journal {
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
            self.note(format::append(&**log, run, entry).await);
        }
        self.outcome()
    }

    /// Says that a run which is resumed has its conversation again.
    pub(crate) async fn retake_conversation(&self, run: Id) {
        if let Some(Logs { conversation: Some((log, _)), .. }) = &*self.logs.lock().await {
            self.note(format::append(&**log, run, ConversationEntry::Taken).await);
        }
    }

    /// Lets the run go, and gives the first write that failed, if one did.
    pub(crate) async fn close(&self, state: &State, stop: Stop) -> Result<(), StoreError> {
        let logs = self.logs.lock().await.take();
        if let Some(Logs { conversation: Some((log, before)), .. }) = &logs
            && stop != Stop::Suspended
            && self.failure.get().is_none()
        {
            self.note(give_back(&**log, state.id, before, &state.conversation).await);
        }
        // Unlocking may write.
        let _ = tokio::task::spawn_blocking(move || drop(logs)).await;
        self.outcome()
    }

    fn note(&self, written: Result<(), StoreError>) {
        if let Err(error) = written {
            let _ = self.failure.set(error.about("the run stopped, because it could not be saved"));
        }
    }

    fn outcome(&self) -> Result<(), StoreError> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }
}

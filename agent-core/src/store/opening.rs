//! Begins a saved run, or takes one over.

use std::borrow::Cow;

use super::changes::Changes;
use super::conversation_log::ConversationLog;
use super::due::AT_ONCE;
use super::format::{self, RunEntry, Setup, Source};
use super::journal::{Journal, Logs};
use super::locks::Locks;
use super::runs::Loaded;
use super::{Runs, StoreError};
use crate::id::Id;
use crate::message::{Content, Message};
use crate::run::{Conversation, Limits, Mark, State};
use crate::tool::RunFolder;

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
        (mut prompt, prompt_id): (Vec<Content>, Option<String>),
        (mut history, conversation): (Conversation, Option<String>),
        setup: Setup,
    ) -> Result<Opened, StoreError> {
        let id = Id::unguessable();
        let mut logs = Logs::new(self, id, self.lock_run(&id.to_string()).await?);
        logs.run.set_due(AT_ONCE);
        let mut segment_locks = Locks::default();
        let written = async {
            // Where the history is stored apart from the run, the prompt goes with it, and so is stored once.
            let source = match conversation {
                Some(conversation) => {
                    let records;
                    (history, records) =
                        self.join(&conversation, std::mem::take(&mut prompt), prompt_id, &mut logs).await?;
                    Source::Saved { conversation, records }
                }
                None if history.is_short() => Source::Given(history.clone()),
                None => {
                    add_prompt(&mut history, std::mem::take(&mut prompt));
                    self.share(id, &mut history, &mut segment_locks).await?;
                    Source::Shared(Changes::beside_messages(&history))
                }
            };
            let setup = Cow::Borrowed(&setup);
            format::append(
                &*logs.run,
                id,
                RunEntry::Began { limits, prompt: (&prompt).into(), history: source, setup },
            )
            .await
        };
        let written = written.await;
        segment_locks.release().await;
        if let Err(error) = written {
            logs.release().await;
            return Err(error);
        }
        Ok(self.opened(State::new(id, limits, history, prompt), setup, None, logs))
    }

    /// Adds `prompt` to a saved conversation, and takes that for the run. Gives it with the number of its records.
    async fn join(
        &self,
        id: &str,
        prompt: Vec<Content>,
        prompt_id: Option<String>,
        logs: &mut Logs,
    ) -> Result<(Conversation, usize), StoreError> {
        let run = logs.run_id;
        let (log, saved) = logs.hold_conversation(id, self.lock_conversation(id).await?);
        *saved = self.free_conversation(id, log).await?;
        let mut history = saved.lend();
        if !history.can_be_asked(&prompt) {
            return Err(StoreError::refused("the prompt is empty"));
        }
        if !prompt.is_empty() {
            add_prompt(&mut history, prompt);
            if let Some(id) = prompt_id {
                history.mark_last(Mark::Id(id));
            }
            saved.write(log, run, history).await?;
            history = saved.lend();
        }
        let records = saved.len();
        saved.take(log, run).await?;
        Ok((history, records))
    }

    /// Takes a saved run over. Nothing is written yet.
    pub(crate) async fn reopen(&self, run_id: &str) -> Result<Opened, StoreError> {
        let run = self.lock_run(run_id).await?;
        let Loaded { mut state, setup, conversation, folder, .. } = match self.load(run_id).await {
            Ok(loaded) => loaded,
            Err(error) => {
                run.release().await;
                return Err(error);
            }
        };
        let mut logs = Logs::new(self, state.id, run);
        let rejoined = match conversation {
            Some(id) => self.rejoin(&id, &mut state, &mut logs).await,
            None => Ok(true),
        };
        match rejoined {
            Ok(is_latest) => {
                Ok(Opened { is_overtaken: !is_latest, ..self.opened(state, setup, folder, logs) })
            }
            Err(error) => {
                logs.release().await;
                Err(error)
            }
        }
    }

    /// Says whether the run is still the latest of its conversation.
    async fn rejoin(&self, id: &str, state: &mut State, logs: &mut Logs) -> Result<bool, StoreError> {
        let (_, saved) = logs.hold_conversation(id, self.lock_conversation(id).await?);
        *saved = ConversationLog::read(self, id).await?;
        if saved.last_run() != Some(state.id) {
            logs.release_conversation().await;
            return Ok(false);
        }
        state.conversation.note_changes_since(&saved.lend());
        Ok(true)
    }

    fn opened(&self, state: State, setup: Setup, recorded: Option<Id>, mut logs: Logs) -> Opened {
        let (folder, mark) = RunFolder::saved(state.id, self.store.folder(), recorded);
        logs.unrecorded_folder = recorded.is_none().then_some(mark);
        Opened { state, setup, journal: Journal::new(logs), folder, is_overtaken: false }
    }
}

fn add_prompt(history: &mut Conversation, prompt: Vec<Content>) {
    if !prompt.is_empty() {
        history.push(Message::User(prompt));
    }
}

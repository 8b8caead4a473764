//! The host's view of what is saved.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::conversation_log::ConversationLog;
use super::format::{self, RunEntry, Setup, Source};
use super::{Log, LogSummary, Store, StoreError, StoreErrorKind};
use crate::run::{Conversation, Fact, RunResult, State, Stop};
use crate::tool::RunFolder;

/// The saved runs and conversations of one owner, or those that have none. A cheap clone.
///
/// ```
/// use agent_core::store::{MemoryStore, Runs};
/// use agent_core::tool::Decision;
/// # use agent_core::{Agent, testing::ScriptedModel, tool, tools};
/// # /// Refund an order.
/// # #[tool(confirmation)]
/// # fn refund() {}
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let agent = Agent::builder(ScriptedModel::new().call("refund", "{}").text("Done.")).tools(tools![refund]).build()?;
///
/// let runs = Runs::new(MemoryStore::new()).owned_by("ada");
/// let waiting = agent.run("Refund my order").saved_in(&runs).await?;
/// runs.decide(&waiting.run_id, &waiting.pending[0].id, Decision::approve().by("support")).await?;
/// let result = agent.resume(&runs, &waiting.run_id).await?;
/// # assert_eq!(result.output, "Done.");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Runs {
    pub(super) store: Arc<dyn Store>,
    pub(crate) owner: Option<String>,
}

/// One run, as [`Runs::list`] gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunSummary {
    /// The run's id.
    pub run_id: String,
    /// Where it stands.
    pub stop: Stop,
    /// When something was last recorded.
    pub updated_at: SystemTime,
}

/// A run, as its records tell it.
pub(super) struct Loaded {
    pub(super) state: State,
    pub(super) setup: Setup,
    pub(super) conversation: Option<String>,
    pub(super) stop: Stop,
}

impl Runs {
    /// The runs in `store` that have no owner.
    pub fn new(store: impl Store) -> Self {
        Self { store: Arc::new(store), owner: None }
    }

    /// The runs of `owner` in the same store. Nobody else's exist for it, and its own exist for nobody else.
    #[must_use]
    pub fn owned_by(&self, owner: impl Into<String>) -> Self {
        Self { store: self.store.clone(), owner: Some(owner.into()) }
    }

    /// Every run, the most recently changed first.
    pub async fn list(&self) -> Result<Vec<RunSummary>, StoreError> {
        let mut listed = self.store.list(&self.run_key("")).await?;
        listed.sort_by_key(|log| std::cmp::Reverse(log.updated_at));
        let summary = |log: &LogSummary| RunSummary {
            run_id: id_in(&log.key).to_owned(),
            stop: stop_of(log),
            updated_at: log.updated_at,
        };
        Ok(listed.iter().map(summary).collect())
    }

    /// What a run has done so far, and what it waits for.
    pub async fn get(&self, run_id: &str) -> Result<RunResult, StoreError> {
        let Loaded { state, stop, .. } = self.load(run_id).await?;
        Ok(RunResult::new(state, stop))
    }

    /// The conversation called `id`, which is empty if nothing has been said in it.
    pub async fn conversation(&self, id: &str) -> Result<Conversation, StoreError> {
        let saved = ConversationLog::read(self, id).await?;
        Ok(match self.open_run_of(&saved).await? {
            Some(Loaded { state, stop, .. }) => RunResult::new(state, stop).conversation,
            None => saved.history(),
        })
    }

    /// Erases a run and its files. What it added to a saved conversation stays with that.
    pub async fn delete(&self, run_id: &str) -> Result<(), StoreError> {
        let _locked = self.lock_run(run_id).await?;
        self.records_of(run_id).await?;
        self.erase(&[self.run_key(run_id)]).await
    }

    /// Erases a conversation and all its runs.
    pub async fn delete_conversation(&self, id: &str) -> Result<(), StoreError> {
        let mut locked = vec![ConversationLog::lock(self, id).await?];
        let mut keys = vec![self.conversation_key(id)];
        for run in ConversationLog::read(self, id).await?.runs() {
            locked.push(self.lock_run(&run).await?);
            keys.push(self.run_key(&run));
        }
        self.erase(&keys).await
    }

    /// Erases the runs that have not changed for `age`, unless they are suspended or being driven.
    /// Gives their number. A run that a later release wrote to last may be suspended, so it stays too.
    pub async fn prune(&self, age: Duration) -> Result<usize, StoreError> {
        self.prune_under(&self.run_key(""), age).await
    }

    /// The same for every owner in the store, for its operator.
    pub async fn prune_for_all_owners(&self, age: Duration) -> Result<usize, StoreError> {
        self.prune_under("run/", age).await
    }

    async fn prune_under(&self, prefix: &str, age: Duration) -> Result<usize, StoreError> {
        let is_stale = |log: &LogSummary| {
            let may_be_suspended = || stop_of(log) == Stop::Suspended || format::is_newer(&log.last_record);
            log.updated_at.elapsed().is_ok_and(|idle| idle >= age) && !may_be_suspended()
        };
        let mut locked = Vec::new();
        let mut keys = Vec::new();
        for log in self.store.list(prefix).await?.into_iter().filter(is_stale) {
            match self.store.lock(&log.key).await {
                Ok(lock) => locked.push(lock),
                Err(error) if error.kind() == StoreErrorKind::Busy => continue,
                Err(error) => return Err(error),
            }
            // It may have been resumed, and let go again, since it was listed.
            if self.store.list(&log.key).await?.contains(&log) {
                keys.push(log.key);
            }
        }
        if !keys.is_empty() {
            self.erase(&keys).await?;
        }
        Ok(keys.len())
    }

    /// Files go first, so that a failure leaves a run that can be deleted again.
    async fn erase(&self, keys: &[String]) -> Result<(), StoreError> {
        for run in keys.iter().filter(|key| key.starts_with("run/")).filter_map(|key| id_in(key).parse().ok())
        {
            let removed = RunFolder::new(run, self.store.folder()).remove();
            removed.map_err(|error| {
                StoreError::new(
                    StoreErrorKind::Io,
                    format!("the files of run {run} cannot be removed: {error}"),
                )
            })?;
        }
        self.store.delete(keys).await
    }

    // An owner is written as JSON, so that no owner's keys begin like another's.
    pub(super) fn run_key(&self, run_id: &str) -> String {
        format!("run/{}/{run_id}", json!(self.owner))
    }

    pub(super) fn conversation_key(&self, id: &str) -> String {
        format!("conversation/{}/{}", json!(self.owner), json!(id))
    }

    pub(super) async fn lock_run(&self, run_id: &str) -> Result<Box<dyn Log>, StoreError> {
        self.store
            .lock(&self.run_key(run_id))
            .await
            .map_err(|error| error.about(format_args!("run {run_id:?}")))
    }

    async fn records_of(&self, run_id: &str) -> Result<Vec<String>, StoreError> {
        let records = self.store.read(&self.run_key(run_id)).await?;
        let missing = || StoreError::new(StoreErrorKind::NotFound, format!("there is no run {run_id:?}"));
        Some(records).filter(|records| !records.is_empty()).ok_or_else(missing)
    }

    /// The run that has the conversation, unless it was deleted.
    pub(super) async fn open_run_of(&self, saved: &ConversationLog) -> Result<Option<Loaded>, StoreError> {
        let Some(run) = saved.taken_by() else { return Ok(None) };
        match self.load(&run.to_string()).await {
            Err(error) if error.kind() == StoreErrorKind::NotFound => Ok(None),
            loaded => loaded.map(Some),
        }
    }

    pub(super) async fn load(&self, run_id: &str) -> Result<Loaded, StoreError> {
        let records = self.records_of(run_id).await?;
        self.replay(&records).await.map_err(|error| error.about(format_args!("run {run_id}")))
    }

    async fn replay(&self, records: &[String]) -> Result<Loaded, StoreError> {
        let first = format::parse(&records[0])?;
        let RunEntry::Began { limits, prompt, history, setup } = first.entry else {
            return Err(StoreError::unreadable("its first record is missing"));
        };
        let (history, conversation) = match history {
            Source::Given(history) => (history, None),
            Source::Saved { conversation, records } => (
                ConversationLog::read(self, &conversation).await?.history_after(records)?,
                Some(conversation),
            ),
        };
        let mut state = State::new(first.run, limits, history, prompt.into_owned());
        let mut stop = Stop::Unfinished;
        for record in &records[1..] {
            let record = format::parse(record)?;
            stop = stop_after(&record.entry, record.run == first.run);
            match record.entry {
                RunEntry::Began { .. } => return Err(StoreError::unreadable("it begins twice")),
                RunEntry::Nested { limits, prompt } => state.nest(record.run, limits, prompt.into_owned()),
                RunEntry::Fact(fact) => state.apply_within(record.run, fact.into_owned()),
            }
        }
        Ok(Loaded { state, setup: setup.into_owned(), conversation, stop })
    }
}

fn id_in(key: &str) -> &str {
    key.rsplit('/').next().unwrap_or(key)
}

/// A run that this release cannot read is listed as unfinished, and [`Runs::get`] says why.
fn stop_of(log: &LogSummary) -> Stop {
    let last = format::parse(&log.last_record);
    last.map_or(Stop::Unfinished, |last| stop_after(&last.entry, last.run.to_string() == id_in(&log.key)))
}

/// Where a run stands whose last record is `entry`. Whoever lets a run go ends its log with `Released`.
fn stop_after(entry: &RunEntry<'_>, is_own: bool) -> Stop {
    match entry {
        RunEntry::Fact(fact) if is_own => match **fact {
            Fact::Released { stop, .. } => stop,
            _ => Stop::Unfinished,
        },
        _ => Stop::Unfinished,
    }
}

impl fmt::Debug for Runs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runs").field("owner", &self.owner).finish_non_exhaustive()
    }
}

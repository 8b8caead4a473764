//! The host's view of what is saved.

use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use serde_json::json;

use super::cache::Cache;
use super::conversation_log::ConversationLog;
use super::format::{self, RunEntry, Setup, Source};
use super::locks::{Claim, wait_if_leaving};
use super::{LogSummary, Store, StoreError, StoreErrorKind};
use crate::id::Id;
use crate::run::{Fact, RunResult, State, Stop};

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
    pub(super) cache: Arc<Cache>,
    pub(crate) owner: Option<String>,
    pub(super) claim: Option<Arc<Claim>>,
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
    /// The mark of its folder, if a tool has asked for one.
    pub(super) folder: Option<Id>,
    /// How often it has been resumed since it last got a reply or a result, or was let go.
    pub(super) fruitless_resumes: usize,
}

impl Runs {
    /// The runs in `store` that have no owner.
    pub fn new(store: impl Store) -> Self {
        Self { store: Arc::new(store), cache: Arc::default(), owner: None, claim: None }
    }

    /// The runs of `owner` in the same store. Nobody else's exist for it, and its own exist for nobody else.
    #[must_use]
    pub fn owned_by(&self, owner: impl Into<String>) -> Self {
        Self { owner: Some(owner.into()), ..self.clone() }
    }

    /// Every run, the most recently changed first.
    ///
    /// # Errors
    ///
    /// `Io` if the store fails. A run that cannot be read is listed as unfinished, and [`get`](Self::get)
    /// says why.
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
    ///
    /// # Errors
    ///
    /// - `NotFound` if this owner has no such run.
    /// - `Unreadable` if a record is damaged or is from a newer release, and `Io` if the store fails.
    pub async fn get(&self, run_id: &str) -> Result<RunResult, StoreError> {
        wait_if_leaving(&self.run_key(run_id)).await;
        let Loaded { state, stop, .. } = self.load(run_id).await?;
        Ok(RunResult::new(state, stop))
    }

    /// An owner is written as JSON, so that no owner's keys begin like another's.
    pub(super) fn owner_prefix(&self) -> String {
        format!("{}/", json!(self.owner))
    }

    /// The runs of whoever owns the run that has this key.
    pub(super) fn of_owner_in(&self, run_key: &str) -> Self {
        let owner = run_key.strip_prefix("run/").and_then(|rest| rest.rsplit_once('/'));
        Self { owner: owner.and_then(|(owner, _)| serde_json::from_str(owner).ok()), ..self.clone() }
    }

    pub(super) fn run_key(&self, run_id: &str) -> String {
        format!("run/{}{run_id}", self.owner_prefix())
    }

    pub(super) fn conversation_key(&self, id: &str) -> String {
        format!("conversation/{}{}", self.owner_prefix(), json!(id))
    }

    pub(super) async fn records_of(&self, run_id: &str) -> Result<Vec<String>, StoreError> {
        let records = self.store.read(&self.run_key(run_id)).await?;
        let missing = || StoreError::new(StoreErrorKind::NotFound, format!("there is no run {run_id:?}"));
        Some(records).filter(|records| !records.is_empty()).ok_or_else(missing)
    }

    /// Gives `None` for a run that has been deleted.
    pub(super) async fn load_if_kept(&self, run: Option<Id>) -> Result<Option<Loaded>, StoreError> {
        let Some(run) = run else { return Ok(None) };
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
            Source::Saved { conversation, records } => {
                (ConversationLog::history_after(self, &conversation, records).await?, Some(conversation))
            }
            Source::Shared(rest) => (self.shared_history(first.run, rest).await?, None),
        };
        let mut state = State::new(first.run, limits, history, prompt.into_owned());
        let mut stop = Stop::Unfinished;
        let mut folder = None;
        let mut fruitless_resumes = 0;
        for record in &records[1..] {
            let record = format::parse(record)?;
            stop = stop_after(&record.entry, record.run == first.run);
            match record.entry {
                RunEntry::Began { .. } => return Err(StoreError::unreadable("it begins twice")),
                RunEntry::Nested { limits, prompt } => state.nest(record.run, limits, prompt.into_owned()),
                RunEntry::Folder { mark } => folder = Some(mark),
                RunEntry::Fact(fact) => {
                    match *fact {
                        Fact::Resumed if record.run == first.run => fruitless_resumes += 1,
                        Fact::Replied(_) | Fact::Finished { .. } | Fact::Released { .. } => {
                            fruitless_resumes = 0
                        }
                        _ => {}
                    }
                    state.apply_within(record.run, fact.into_owned());
                }
            }
        }
        Ok(Loaded { state, setup: setup.into_owned(), conversation, stop, folder, fruitless_resumes })
    }
}

pub(super) fn id_in(key: &str) -> &str {
    key.rsplit('/').next().unwrap_or(key)
}

/// A run that this release cannot read is listed as unfinished, and [`Runs::get`] says why.
pub(super) fn stop_of(log: &LogSummary) -> Stop {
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

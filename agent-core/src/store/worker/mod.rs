//! Finds the saved runs that can go on, and has the host resume them.

mod claiming;
mod pauses;

use std::collections::HashMap;
use std::fmt::Display;
use std::future::pending;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::future::{Either, select};
use tokio::task::{self, JoinError, JoinSet};
use tokio::time::timeout;

use self::claiming::{Outcome, attend};
use self::pauses::Pauses;
use super::due::may_be_due;
use super::{LogSummary, Runs, StoreError};
use crate::tool::Cancel;

/// Takes over the runs whose process died, and resumes those that were decided or whose requests have expired.
/// Any number of workers can share a store, and each run goes to one of them.
///
/// ```no_run
/// use agent_core::store::{MemoryStore, Runs, Worker};
/// # async fn example(agent: agent_core::Agent) {
///
/// let runs = Runs::new(MemoryStore::new());
/// Worker::new(&runs).serve(move |due| agent.resume(&due.runs, &due.run_id)).await;
/// # }
/// ```
#[derive(Clone, Debug)]
#[must_use = "a worker does nothing until it serves"]
pub struct Worker {
    runs: Runs,
    interval: Duration,
    concurrency: usize,
    stop: Cancel,
}

/// A run that a [`Worker`] has locked for its host to resume.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DueRun {
    /// The runs of its owner. Resume it through these, which have the lock.
    pub runs: Runs,
    /// Its id.
    pub run_id: String,
    /// Whose it is.
    pub owner: Option<String>,
    /// The [name](crate::agent::AgentBuilder::name) of the agent that began it. If there is one, only an agent
    /// of that name can resume it through these `runs`.
    pub agent: Option<String>,
}

/// The runs that one worker has in hand, or is leaving alone.
struct Shift {
    tasks: JoinSet<Outcome>,
    logs: HashMap<task::Id, LogSummary>,
    pauses: Pauses,
}

impl Worker {
    /// A worker for the runs of every owner in the store. If `runs` has an owner, it serves only that one.
    pub fn new(runs: &Runs) -> Self {
        Self { runs: runs.clone(), interval: Duration::from_secs(1), concurrency: 64, stop: Cancel::new() }
    }

    /// How often it looks for runs. The default is 1 s, and the least is 1 ms.
    pub fn interval(self, interval: Duration) -> Self {
        Self { interval: interval.max(Duration::from_millis(1)), ..self }
    }

    /// How many runs it drives at once. The default is 64, and the least is 1.
    pub fn concurrency(self, runs: usize) -> Self {
        Self { concurrency: runs.max(1), ..self }
    }

    /// Once `stop` is thrown it takes no more runs, and ends when those that it has have ended.
    pub fn until(self, stop: &Cancel) -> Self {
        Self { stop: stop.clone(), ..self }
    }

    /// Calls `resume` for each run that is due, in a task of its own. Dropping the future drops those runs,
    /// and other workers take them over.
    ///
    /// An error or a panic is logged. If the run is still due after it, it is tried again at growing intervals of up
    /// to a minute. The worker also outlasts a store that is away.
    pub async fn serve<F, R, T, E>(self, resume: F)
    where
        F: Fn(DueRun) -> R + Send + Sync + 'static,
        R: IntoFuture<Output = Result<T, E>, IntoFuture: Send + 'static>,
        E: Display,
    {
        let resume = Arc::new(resume);
        let mut shift =
            Shift { tasks: JoinSet::new(), logs: HashMap::new(), pauses: Pauses::new(self.interval) };
        let mut is_store_away = false;
        while let Some(found) = self.unless_stopped(self.look(&mut shift)).await {
            if let Some(error) = found.as_ref().err().filter(|_| !is_store_away) {
                tracing::warn!(%error, "the worker cannot look for runs, and keeps trying");
            }
            is_store_away = found.is_err();
            for log in found.unwrap_or_default() {
                let resume = resume.clone();
                let resume = move |due| {
                    let resuming = resume(due).into_future();
                    async move { resuming.await.map(drop).map_err(|error| error.to_string()) }
                };
                let runs = self.runs.of_owner_in(&log.key);
                let is_last_resort = shift.pauses.was_left_to_others(&log);
                let task = shift.tasks.spawn(attend(runs, log.key.clone(), is_last_resort, resume));
                shift.logs.insert(task.id(), log);
            }
            self.unless_stopped(timeout(self.interval, shift.until_there_is_room(self.concurrency))).await;
        }
        while let Some(ended) = shift.tasks.join_next_with_id().await {
            shift.note(ended);
        }
    }

    /// The runs to take next.
    async fn look(&self, shift: &mut Shift) -> Result<Vec<LogSummary>, StoreError> {
        while let Some(ended) = shift.tasks.try_join_next_with_id() {
            shift.note(ended);
        }
        let room = self.concurrency - shift.tasks.len();
        if room == 0 {
            return Ok(Vec::new());
        }
        let prefix = if self.runs.owner.is_some() { self.runs.run_key("") } else { "run/".to_owned() };
        // The runs that are passed over must not keep the others out of the list.
        let limit = self.concurrency.saturating_add(shift.pauses.len());
        let mut due = match self.runs.store.due(&prefix, SystemTime::now(), limit).await? {
            Some(due) => due,
            None => self.runs.store.list(&prefix).await?.into_iter().filter(may_be_due).collect(),
        };
        shift.pauses.forget_all_but(due.iter().chain(shift.logs.values()));
        due.retain(|log| !shift.pauses.holds(log) && shift.logs.values().all(|taken| taken.key != log.key));
        due.truncate(room);
        Ok(due)
    }

    async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        match select(pin!(self.stop.cancelled()), pin!(work)).await {
            Either::Left(_) => None,
            Either::Right((outcome, _)) => Some(outcome),
        }
    }
}

impl Shift {
    /// Ends only for a worker that was full, since more runs may be waiting for it.
    async fn until_there_is_room(&mut self, concurrency: usize) {
        if self.tasks.len() < concurrency {
            return pending().await;
        }
        if let Some(ended) = self.tasks.join_next_with_id().await {
            self.note(ended);
        }
    }

    fn note(&mut self, ended: Result<(task::Id, Outcome), JoinError>) {
        let (task, outcome) = ended.unwrap_or_else(|error| (error.id(), Outcome::Failed(error.to_string())));
        let Some(log) = self.logs.remove(&task) else { return };
        if let Outcome::Failed(error) = &outcome {
            tracing::warn!(run = super::runs::id_in(&log.key), error, "the worker could not finish a run");
        }
        self.pauses.note(log, &outcome);
    }
}

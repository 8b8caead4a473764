//! What a person can do to a saved run from outside it.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::due::{AT_ONCE, due_after_answer};
use super::format::{self, RunEntry, Setup};
use super::locks::holding;
use super::runs::Loaded;
use super::{Log, Runs, StoreError, StoreErrorKind};
use crate::id::Id;
use crate::run::{Fact, Rejection, State, Step, Stop};
use crate::tool::{Decided, Decision, RunFolder, ToolError, ToolOutput};

/// How long an answer waits for a driver, which may be a worker that acts on the answer before it.
const WAIT_TO_ANSWER: Duration = Duration::from_secs(10);
/// How long a cancellation waits for the run to end, or for the lease of a driver that has died.
const WAIT_TO_CANCEL: Duration = Duration::from_secs(60);
const BETWEEN_TRIES: Duration = Duration::from_millis(50);

impl Runs {
    /// Records a decision about one of a run's pending calls, with the time. It covers that call, once,
    /// and takes effect when the run is resumed. If the run is being driven, this waits up to 10 s for that to end.
    ///
    /// # Errors
    ///
    /// - `NotFound` if this owner has no such run, or the run has no such pending call.
    /// - `Refused` if the request has expired, or the decision does not fit the call. Examples are an
    ///   approval of a question, a deferral, and an edit or an answer that breaks its schema.
    /// - `Busy` if the run is being driven, and either the call is not pending or the 10 s have passed.
    /// - `Unreadable` if a record is damaged or is from a newer release, and `Io` if the store fails.
    pub async fn decide(
        &self,
        run_id: &str,
        call_id: &str,
        decision: impl Into<Decision>,
    ) -> Result<(), StoreError> {
        let decision = decision.into();
        let log = self.lock_to_answer(run_id, call_id).await?;
        self.amend(run_id, log, |Loaded { state, setup, stop, .. }| {
            let decided = Decided { decision, at: SystemTime::now() };
            let fact = state.decision(call_id, decided, |tool| schemas_of(tool, setup))?;
            Ok(vec![fact, (state.id, released(*stop))])
        })
        .await
        .map(drop)
    }

    /// Gives the result of a pending call of an [external](crate::tool::ToolSpec::external) tool. When the
    /// run is resumed, it passes the hooks and the result limit as a body's would.
    ///
    /// # Errors
    ///
    /// - `NotFound` if this owner has no such run, or the run has no such pending call.
    /// - `Refused` if the request has expired, or the call waits for a decision and not for a result.
    /// - `Busy` if the run is being driven. For a pending call, this first waits up to 10 s for that to end.
    /// - `Unreadable` if a record is damaged or is from a newer release, and `Io` if the store fails.
    pub async fn complete(
        &self,
        run_id: &str,
        call_id: &str,
        outcome: Result<ToolOutput, ToolError>,
    ) -> Result<(), StoreError> {
        let log = self.lock_to_answer(run_id, call_id).await?;
        self.amend(run_id, log, |Loaded { state, stop, .. }| {
            Ok(vec![state.completion(call_id, outcome, SystemTime::now())?, (state.id, released(*stop))])
        })
        .await
        .map(drop)
    }

    /// Gives the result of a call that was in flight when its process died, as an operator found it in
    /// the system that the call acts on. Without this, the model is told that the call was interrupted.
    ///
    /// # Errors
    ///
    /// - `NotFound` if this owner has no such run, or the call is not among the run's `in_flight`.
    /// - `Busy` if the run is being driven.
    /// - `Unreadable` if a record is damaged or is from a newer release, and `Io` if the store fails.
    pub async fn settle(
        &self,
        run_id: &str,
        call_id: &str,
        outcome: Result<ToolOutput, ToolError>,
    ) -> Result<(), StoreError> {
        self.amend(run_id, self.lock_run(run_id).await?, |Loaded { state, .. }| {
            let found = state.in_flight().into_iter().find(|lost| lost.call.id == call_id);
            let missing =
                || Rejection::NoSuchCall(format!("run {run_id} has no call {call_id:?} that was in flight"));
            let lost = found.ok_or_else(missing)?;
            Ok(vec![(lost.run, Fact::Completed { call: lost.position, outcome })])
        })
        .await
        .map(drop)
    }

    /// Ends a run for good. Its pending calls never run, and its conversation can go on.
    ///
    /// If any process is driving the run, that one is told to cancel it, and this returns once it has.
    ///
    /// # Errors
    ///
    /// - `NotFound` if this owner has no such run.
    /// - `Busy` if the run's driver has not stopped after 60 s, or the store [cannot
    ///   signal](super::Store::signal) it.
    /// - `Unreadable` if a record is damaged or is from a newer release, and `Io` if the store fails.
    pub async fn cancel(&self, run_id: &str) -> Result<(), StoreError> {
        let deadline = Instant::now() + WAIT_TO_CANCEL;
        let mut unheard = 0;
        loop {
            let busy = match self.give_up(run_id).await {
                Err(error) if error.kind() == StoreErrorKind::Busy => error,
                ended => return ended.map(drop),
            };
            // Every time, since the run may have changed hands. Nobody hears it if the driver has just let go.
            unheard = if self.store.signal(&self.run_key(run_id)).await? { 0 } else { unheard + 1 };
            if unheard == 3 {
                return Err(busy);
            }
            if Instant::now() >= deadline {
                let message = format!("run {run_id} has been told to stop, and has not stopped yet");
                return Err(StoreError::new(StoreErrorKind::Busy, message));
            }
            sleep(BETWEEN_TRIES).await;
        }
    }

    /// Waits for a driver only if the call is one that can be answered.
    async fn lock_to_answer(&self, run_id: &str, call_id: &str) -> Result<Box<dyn Log>, StoreError> {
        let is_busy = |locked: &Result<_, StoreError>| {
            locked.as_ref().is_err_and(|error| error.kind() == StoreErrorKind::Busy)
        };
        let deadline = Instant::now() + WAIT_TO_ANSWER;
        let mut locked = self.lock_run(run_id).await;
        if is_busy(&locked) && self.load(run_id).await?.state.pending().iter().any(|it| it.call.id == call_id)
        {
            while is_busy(&locked) && Instant::now() < deadline {
                sleep(BETWEEN_TRIES).await;
                locked = self.lock_run(run_id).await;
            }
        }
        locked
    }

    pub(super) async fn give_up(&self, run_id: &str) -> Result<State, StoreError> {
        let cancelled = self.amend(run_id, self.lock_run(run_id).await?, |Loaded { state, .. }| {
            let mut state = state.clone();
            let facts = [Fact::Resumed, Fact::Halted(Stop::Cancelled.into()), Fact::CycleEnded];
            facts.iter().for_each(|fact| state.apply(fact.clone()));
            // A run that had already finished stays finished.
            let stop = if let Step::Done(stop) = state.next() { stop } else { Stop::Cancelled };
            Ok(facts.into_iter().chain([released(stop)]).map(|fact| (state.id, fact)).collect())
        });
        let state = cancelled.await?;
        RunFolder::new(state.id, self.store.folder()).keep(false);
        Ok(state)
    }

    /// Adds the facts that `amendment` makes of a run, each for that run or for one inside it.
    async fn amend(
        &self,
        run_id: &str,
        log: Box<dyn Log>,
        amendment: impl FnOnce(&Loaded) -> Result<Vec<(Id, Fact)>, Rejection>,
    ) -> Result<State, StoreError> {
        holding(&*log, async {
            let mut loaded = self.load(run_id).await?;
            for (run, fact) in amendment(&loaded).map_err(rejected)? {
                log.set_due(match fact {
                    Fact::Released { stop, .. } => due_after_answer(&loaded.state, stop),
                    _ => AT_ONCE,
                });
                format::append(&*log, run, RunEntry::Fact(Cow::Borrowed(&fact))).await?;
                loaded.state.apply_within(run, fact);
            }
            Ok(loaded.state)
        })
        .await
    }
}

fn rejected(rejection: Rejection) -> StoreError {
    match rejection {
        Rejection::NoSuchCall(message) => StoreError::new(StoreErrorKind::NotFound, message),
        Rejection::Refused(message) => StoreError::refused(message),
    }
}

pub(super) fn released(stop: Stop) -> Fact {
    Fact::Released { time: Duration::ZERO, stop }
}

fn schemas_of<'a>(name: &str, setup: &'a Setup) -> Vec<&'a Value> {
    let tools = setup.catalogs.values().filter_map(|snapshot| snapshot["tools"].as_array()).flatten();
    tools.filter(|tool| tool["name"] == name).map(|tool| &tool["input_schema"]).collect()
}

//! What a person can do to a run that nobody is driving.

use std::borrow::Cow;
use std::time::{Duration, SystemTime};

use serde_json::Value;

use super::format::{self, RunEntry, Setup};
use super::locks::holding;
use super::runs::Loaded;
use super::{Runs, StoreError, StoreErrorKind};
use crate::id::Id;
use crate::run::{Fact, Rejection, State, Step, Stop};
use crate::tool::{Decided, Decision, RunFolder, ToolError, ToolOutput};

impl Runs {
    /// Records a decision about one of a run's pending calls, with the time. It covers that call, once,
    /// and takes effect when the run is resumed.
    pub async fn decide(
        &self,
        run_id: &str,
        call_id: &str,
        decision: impl Into<Decision>,
    ) -> Result<(), StoreError> {
        let decision = decision.into();
        self.amend(run_id, |Loaded { state, setup, stop, .. }| {
            let decided = Decided { decision, at: SystemTime::now() };
            let fact = state.decision(call_id, decided, |tool| schemas_of(tool, setup))?;
            Ok(vec![fact, (state.id, released(*stop))])
        })
        .await
        .map(drop)
    }

    /// Gives the result of a pending call of an [external](crate::tool::ToolSpec::external) tool. When the
    /// run is resumed, it passes the hooks and the result limit as a body's would.
    pub async fn complete(
        &self,
        run_id: &str,
        call_id: &str,
        outcome: Result<ToolOutput, ToolError>,
    ) -> Result<(), StoreError> {
        self.amend(run_id, |Loaded { state, stop, .. }| {
            Ok(vec![state.completion(call_id, outcome, SystemTime::now())?, (state.id, released(*stop))])
        })
        .await
        .map(drop)
    }

    /// Gives the result of a call that was in flight when its process died, as an operator found it in
    /// the system that the call acts on. Without this, the model is told that the call was interrupted.
    pub async fn settle(
        &self,
        run_id: &str,
        call_id: &str,
        outcome: Result<ToolOutput, ToolError>,
    ) -> Result<(), StoreError> {
        self.amend(run_id, |Loaded { state, .. }| {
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
    pub async fn cancel(&self, run_id: &str) -> Result<(), StoreError> {
        self.give_up(run_id).await.map(drop)
    }

    pub(super) async fn give_up(&self, run_id: &str) -> Result<State, StoreError> {
        let cancelled = self.amend(run_id, |Loaded { state, .. }| {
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
        amendment: impl FnOnce(&mut Loaded) -> Result<Vec<(Id, Fact)>, Rejection>,
    ) -> Result<State, StoreError> {
        let log = self.lock_run(run_id).await?;
        holding(&*log, async {
            let mut loaded = self.load(run_id).await?;
            for (run, fact) in amendment(&mut loaded).map_err(rejected)? {
                format::append(&*log, run, RunEntry::Fact(Cow::Owned(fact))).await?;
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

fn released(stop: Stop) -> Fact {
    Fact::Released { time: Duration::ZERO, stop }
}

fn schemas_of<'a>(name: &str, setup: &'a Setup) -> Vec<&'a Value> {
    let tools = setup.catalogs.values().filter_map(|snapshot| snapshot["tools"].as_array()).flatten();
    tools.filter(|tool| tool["name"] == name).map(|tool| &tool["input_schema"]).collect()
}

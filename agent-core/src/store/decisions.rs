//! What a person can do to a run that nobody is driving.

use std::time::{Duration, SystemTime};

use super::format::{self, RunEntry, Setup};
use super::runs::Loaded;
use super::{Log, Runs, StoreError, StoreErrorKind};
use crate::arguments::Input;
use crate::id::Id;
use crate::run::{Decided, Fact, Finished, State, Step, Stop};
use crate::tool::{Decision, PendingCall, RunFolder, ToolError, ToolOutput, Verdict};

impl Runs {
    /// Records a decision about one of a run's pending calls, with the time. It covers that call, once,
    /// and takes effect when the run is resumed.
    pub async fn decide(
        &self,
        run_id: &str,
        call_id: &str,
        decision: impl Into<Decision>,
    ) -> Result<(), StoreError> {
        let (log, decision) = (self.lock_run(run_id).await?, decision.into());
        let Loaded { state, setup, stop, .. } = self.load(run_id).await?;
        let found = state.pending().into_iter().find(|pending| pending.call.id == call_id);
        let pending = found.ok_or_else(|| missing(run_id, call_id, "waits for a decision"))?;
        let at = SystemTime::now();
        if pending.call.has_expired(at) {
            return Err(StoreError::refused(format!(
                "the request for {call_id:?} has expired, which denies it"
            )));
        }
        if let Some(fault) =
            decision.misfit(&pending.call).or_else(|| edit_fault(&decision, &pending.call, &setup))
        {
            return Err(StoreError::refused(fault));
        }
        let decided = Fact::Decided { call: pending.position, decided: Decided { decision, at } };
        write(&*log, [(pending.run, decided), (state.id, rested(stop))]).await
    }

    /// Gives the result of a call that was in flight when its process died, as an operator found it in
    /// the system that the call acts on. Without this, the model is told that the call was interrupted.
    pub async fn settle(
        &self,
        run_id: &str,
        call_id: &str,
        outcome: Result<ToolOutput, ToolError>,
    ) -> Result<(), StoreError> {
        let log = self.lock_run(run_id).await?;
        let found =
            self.load(run_id).await?.state.in_flight().into_iter().find(|lost| lost.call.id == call_id);
        let lost = found.ok_or_else(|| missing(run_id, call_id, "was in flight"))?;
        let finished = Finished { outcome, time: Duration::ZERO, effect: None };
        write(&*log, [(lost.run, Fact::Finished { call: lost.position, finished })]).await
    }

    /// Ends a run for good. Its pending calls never run, and its conversation can go on.
    pub async fn cancel(&self, run_id: &str) -> Result<(), StoreError> {
        self.give_up(run_id).await.map(drop)
    }

    pub(super) async fn give_up(&self, run_id: &str) -> Result<State, StoreError> {
        let log = self.lock_run(run_id).await?;
        let mut state = self.load(run_id).await?.state;
        let facts = [Fact::Resumed, Fact::Halted(Stop::Cancelled.into()), Fact::CycleEnded];
        facts.iter().for_each(|fact| state.apply(fact.clone()));
        // A run that had already finished stays finished.
        let stop = if let Step::Done(stop) = state.next() { stop } else { Stop::Cancelled };
        write(&*log, facts.into_iter().chain([rested(stop)]).map(|fact| (state.id, fact))).await?;
        RunFolder::new(state.id, self.store.folder()).keep(false);
        Ok(state)
    }
}

fn missing(run_id: &str, call_id: &str, what: &str) -> StoreError {
    StoreError::new(StoreErrorKind::NotFound, format!("run {run_id} has no call {call_id:?} that {what}"))
}

fn rested(stop: Stop) -> Fact {
    Fact::Rested { time: Duration::ZERO, stop }
}

async fn write(
    log: &dyn Log,
    facts: impl IntoIterator<Item = (Id, Fact), IntoIter: Send>,
) -> Result<(), StoreError> {
    for (run, fact) in facts {
        format::append(log, run, RunEntry::Fact(std::borrow::Cow::Borrowed(&fact))).await?;
    }
    Ok(())
}

/// The call path checks an edit again. This spares the person a decision that a typing mistake would use up.
fn edit_fault(decision: &Decision, call: &PendingCall, setup: &Setup) -> Option<String> {
    let Verdict::Edit(arguments) = &decision.verdict else { return None };
    let tools = setup.catalogs.values().filter_map(|snapshot| snapshot["tools"].as_array()).flatten();
    let schemas = tools
        .filter(|tool| tool["name"] == call.name)
        .filter_map(|tool| crate::schema::prepare(tool["input_schema"].clone()).ok());
    let faults: Option<Vec<_>> =
        schemas.map(|(_, schema)| Input::unchecked(arguments, &schema).checked_text().err()).collect();
    Some(format!("the edited arguments are not valid: {}", faults?.pop()?.into_faults()))
}

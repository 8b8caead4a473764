//! Locks one run that was listed as due, finds out whether it is, and hands it to the host.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::SystemTime;

use super::DueRun;
use crate::run::Stop;
use crate::store::decisions::released;
use crate::store::due::due_now;
use crate::store::format::{self, RunEntry};
use crate::store::locks::Claim;
use crate::store::runs::{Loaded, id_in};
use crate::store::{Log, Runs, StoreError, StoreErrorKind};
use crate::tool::RunFolder;

/// A run that takes its process down would otherwise take down one replica after another, for ever.
const MOST_FRUITLESS_RESUMES: usize = 10;

pub(super) enum Outcome {
    /// It was resumed, here or by someone else.
    Attended,
    /// As it stands, it is due only at this time, if at all.
    NotDue(Option<SystemTime>),
    /// Its folder is on another machine, whose worker gets the first chance.
    LeftToOthers,
    Failed(String),
}

impl From<StoreError> for Outcome {
    fn from(error: StoreError) -> Self {
        Self::Failed(error.to_string())
    }
}

pub(super) async fn attend<F: Future<Output = Result<(), String>>>(
    runs: Runs,
    key: String,
    is_last_resort: bool,
    resume: impl FnOnce(DueRun) -> F,
) -> Outcome {
    let log = match runs.lock(&key).await {
        Ok(log) => log,
        Err(error) if error.kind() == StoreErrorKind::Busy => return Outcome::Attended,
        Err(error) => return error.into(),
    };
    let run_id = id_in(&key).to_owned();
    let agent = match agent_if_due(&runs, &run_id, &*log, is_last_resort).await {
        Ok(agent) => agent,
        Err(outcome) => {
            log.release().await;
            return outcome;
        }
    };
    let claim = Arc::new(Claim::new(key.clone(), log));
    let owner = runs.owner.clone();
    let runs = Runs { claim: Some(claim.clone()), ..runs };
    let mut resumed = resume(DueRun { runs, run_id, owner, agent }).await;
    if let Some(unused) = claim.take(&key) {
        unused.release().await;
        resumed = resumed.and(Err("it was not resumed through the `runs` of its `DueRun`".to_owned()));
    }
    resumed.map_or_else(Outcome::Failed, |()| Outcome::Attended)
}

/// The name of the agent that began the run, or else why the run is passed over.
async fn agent_if_due(
    runs: &Runs,
    run_id: &str,
    log: &dyn Log,
    is_last_resort: bool,
) -> Result<Option<String>, Outcome> {
    let Loaded { state, setup, stop, folder, fruitless_resumes, .. } = match runs.load(run_id).await {
        Err(error) if error.kind() == StoreErrorKind::NotFound => return Err(Outcome::NotDue(None)),
        loaded => loaded?,
    };
    let due = due_now(&state, stop);
    if due.is_none_or(|at| at > SystemTime::now()) {
        log.set_due(due);
        return Err(Outcome::NotDue(due));
    }
    if fruitless_resumes >= MOST_FRUITLESS_RESUMES {
        log.set_due(None);
        format::append(log, state.id, RunEntry::Fact(Cow::Owned(released(Stop::Failed)))).await?;
        let cause =
            format!("it was taken over {fruitless_resumes} times and got no further, so it has failed");
        return Err(Outcome::Failed(cause));
    }
    let is_elsewhere =
        folder.is_some_and(|mark| !RunFolder::new(state.id, runs.store.folder()).has_mark(mark));
    if is_elsewhere && !is_last_resort { Err(Outcome::LeftToOthers) } else { Ok(setup.agent) }
}

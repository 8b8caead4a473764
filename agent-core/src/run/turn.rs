//! One reply of the model, while its calls are open.

use serde::{Deserialize, Serialize};

use super::{CallRecord, CallStatus, Decided, Finished, Judgement, Rule, State};
use crate::message::{Part, ToolCall, ToolResult};
use crate::model::Finish;
use crate::tool::{PendingCall, ToolError};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Turn {
    /// They join the history with their results, so that it never has a call without one.
    pub(super) parts: Vec<Part>,
    pub(super) finish: Finish,
    pub(super) judgement: Judgement,
    pub(super) slots: Vec<Slot>,
    /// The calls and tokens that each agent asked in this turn may use.
    pub(super) share: (usize, u64),
    /// The model asked for more calls than the run has left.
    pub(super) is_over_limit: bool,
}

/// One call of the turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub(crate) call: ToolCall,
    pub(crate) rule: Rule,
    pub(crate) phase: Phase,
    /// What a person is, or was, asked.
    pub(crate) request: Option<PendingCall>,
    pub(super) decided: Option<Decided>,
    /// The run of the agent that this call asked.
    pub(super) delegated: Option<Box<State>>,
    /// An earlier driver may have begun its body.
    was_lost: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    Queued,
    Running,
    /// For a decision about this call.
    Waiting,
    /// For a decision inside the agent that it asked.
    Parked,
    Done(Finished),
}

impl Turn {
    /// The first call that may start now.
    pub(super) fn startable(&self, most_at_once: usize) -> Option<usize> {
        if self.running() >= most_at_once {
            return None;
        }
        // The lanes that an earlier, unfinished call is on, and whether any such call writes.
        let mut taken: Vec<(usize, bool)> = Vec::new();
        for (position, slot) in self.slots.iter().enumerate().filter(|(_, slot)| !slot.is_done()) {
            let Rule { lane, writes, .. } = slot.rule;
            let ahead = taken.iter_mut().find(|(taken, _)| Some(*taken) == lane);
            let must_wait = ahead.as_ref().is_some_and(|(_, is_written)| *is_written || writes);
            match (&slot.phase, ahead) {
                (Phase::Queued, _) if !must_wait => return Some(position),
                (_, Some((_, is_written))) => *is_written |= writes,
                (_, None) => taken.extend(lane.map(|lane| (lane, writes))),
            }
        }
        None
    }

    pub(super) fn running(&self) -> usize {
        self.slots.iter().filter(|slot| matches!(slot.phase, Phase::Running)).count()
    }
}

impl Slot {
    pub(super) fn new(call: ToolCall, admission: Result<Rule, ToolError>) -> Self {
        let (rule, phase) = match admission {
            Ok(rule) => (rule, Phase::Queued),
            Err(error) => (Rule::default(), Phase::Done(error.into())),
        };
        Self { call, rule, phase, request: None, decided: None, delegated: None, was_lost: false }
    }

    pub(crate) fn is_done(&self) -> bool {
        matches!(self.phase, Phase::Done(_))
    }

    pub(crate) fn may_have_run(&self) -> bool {
        let is_cleared = match &self.decided {
            Some(decided) => decided.decision.is_approval(),
            None => !self.rule.always_asks,
        };
        self.was_lost || self.delegated.is_some() || (matches!(self.phase, Phase::Running) && is_cleared)
    }

    /// Whether nobody would know the call's outcome if its driver were gone.
    pub(super) fn would_be_lost(&self) -> bool {
        // An agent's own record says which of its calls are safe to repeat.
        let can_start_again = self.rule.repeatable || self.delegated.is_some() || !self.may_have_run();
        matches!(self.phase, Phase::Running | Phase::Parked) && !can_start_again
    }

    /// What becomes of the call when its driver is gone.
    pub(super) fn recover(&mut self) {
        self.was_lost = self.may_have_run();
        self.phase = match self.phase {
            _ if self.would_be_lost() => Phase::Done(ToolError::lost().into()),
            Phase::Running | Phase::Parked => Phase::Queued,
            _ => return,
        };
    }

    /// Ends a call for which nobody will wait.
    pub(super) fn abandon(&mut self) {
        if !self.is_done() {
            let error = if self.may_have_run() { ToolError::lost() } else { ToolError::never_ran() };
            self.phase = Phase::Done(error.into());
        }
    }

    /// What the host is told about the call, once it is done.
    pub(crate) fn record(&self, iteration: usize) -> Option<CallRecord> {
        let Phase::Done(finished) = &self.phase else { return None };
        Some(record_of(self.call.clone(), finished.clone(), self.decided.clone(), iteration))
    }
}

pub(crate) fn record_of(
    call: ToolCall,
    finished: Finished,
    decided: Option<Decided>,
    iteration: usize,
) -> CallRecord {
    let (ToolCall { id, name, arguments }, Finished { outcome, time, .. }) = (call, finished);
    let status = if outcome.is_ok() { CallStatus::Success } else { CallStatus::Error };
    CallRecord { id, name, arguments, iteration, status, outcome, time, decided }
}

/// What the model is told about a call. `unlocked` are the tools that it has just made callable.
pub(super) fn result_of(
    call: &ToolCall,
    finished: &Finished,
    decided: Option<&Decided>,
    unlocked: &[String],
) -> ToolResult {
    let edit = decided.and_then(|decided| decided.decision.edited_arguments());
    let edit = edit.map(|arguments| format!("A person changed the arguments to {arguments}."));
    let mut result = match (&finished.outcome, &edit) {
        (Ok(output), _) => output.to_result(call),
        (Err(error), None) => return error.to_result(call),
        (Err(error), Some(edit)) => {
            return error.clone().with_message(format!("{edit} {error}")).to_result(call);
        }
    };
    let unlock = (!unlocked.is_empty()).then(|| format!("You can now call {}.", unlocked.join(", ")));
    for note in [edit, unlock].into_iter().flatten() {
        result.text = format!("{}\n{note}", result.text);
        result.is_json = false;
    }
    result
}

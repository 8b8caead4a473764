//! What a run needs whose state travels between processes at every step.

use std::time::SystemTime;

use super::{Phase, State};

impl State {
    /// Takes the decisions that are [due](Self::decision_due), here and in the agents that were asked.
    pub(crate) fn decide_due(&mut self, now: SystemTime) {
        for call in 0..self.slots().len() {
            if let Some(due) = self.decision_due(call, now) {
                self.apply(due);
            }
        }
        for slot in self.slots_mut().iter_mut().filter(|slot| !slot.is_done()) {
            slot.delegated.iter_mut().for_each(|inner| inner.decide_due(now));
        }
    }

    /// Lets an agent that was asked go on, once nothing inside it waits any more. Until then its state
    /// stays here, where the remaining decisions can reach it.
    pub(crate) fn wake_decided(&mut self) {
        for slot in self.slots_mut().iter_mut().filter(|slot| matches!(slot.phase, Phase::Parked)) {
            if slot.delegated.as_ref().is_none_or(|inner| inner.pending().is_empty()) {
                slot.phase = Phase::Queued;
            }
        }
    }

    pub(crate) fn forget_records(&mut self, oldest: usize) {
        self.forgotten_records += self.records.drain(..oldest).len();
    }

    /// Gives up the older half of the cut results. Says whether there were any.
    pub(crate) fn forget_full_results(&mut self) -> bool {
        let mut results = self.full_results.all();
        let had_any = !results.is_empty();
        // A new list, since copies of this state share the old one.
        self.full_results = results.split_off(results.len().div_ceil(2)).into();
        had_any
    }
}

//! One reply of the model while its calls are open, and the order in which they start.

use serde::{Deserialize, Serialize};

use super::{CallPolicy, Phase, ReplyCheck, Slot};
use crate::message::Part;
use crate::model::Finish;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Turn {
    /// They join the history with their results, so that it never has a call without one.
    pub(super) parts: Vec<Part>,
    pub(super) finish: Finish,
    #[serde(rename = "judgement")]
    pub(super) check: ReplyCheck,
    pub(super) slots: Vec<Slot>,
    /// The calls and tokens that each agent asked in this turn may use.
    pub(super) share: (usize, u64),
    /// The model asked for more calls than the run has left.
    pub(super) is_over_limit: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    InTurn,
    /// Only to find out whether it needs a person, so that they get a reply's questions together.
    Early,
}

impl Turn {
    /// The first call that may start now.
    pub(super) fn startable(&self, most_at_once: usize) -> Option<(usize, Start)> {
        if self.running() >= most_at_once {
            return None;
        }
        // The lanes that an earlier, unfinished call is on, and whether any such call writes.
        let mut taken: Vec<(usize, bool)> = Vec::new();
        let mut is_anyone_asked = false;
        for (position, slot) in self.slots.iter().enumerate().filter(|(_, slot)| !slot.is_done()) {
            let CallPolicy { lane, writes, .. } = slot.policy;
            let ahead = taken.iter_mut().find(|(taken, _)| Some(*taken) == lane);
            let must_wait = ahead.as_ref().is_some_and(|(_, is_written)| *is_written || writes);
            match (&slot.phase, ahead) {
                (Phase::Queued, _) if !must_wait => return Some((position, Start::InTurn)),
                (Phase::Queued, _) if is_anyone_asked && slot.is_to_be_screened() => {
                    return Some((position, Start::Early));
                }
                (_, Some((_, is_written))) => *is_written |= writes,
                (_, None) => taken.extend(lane.map(|lane| (lane, writes))),
            }
            is_anyone_asked |= matches!(slot.phase, Phase::Waiting | Phase::Parked);
        }
        None
    }

    pub(super) fn running(&self) -> usize {
        self.slots.iter().filter(|slot| slot.is_at_work()).count()
    }
}

//! One reply of the model while its calls are open, and the order in which they start.

use serde::{Deserialize, Serialize};

use super::{CallPolicy, Contracts, Phase, ReplyCheck, Slot};
use crate::catalog::Reading;
use crate::message::Part;
use crate::model::Finish;
use crate::version::is_default;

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
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) contracts: Contracts,
    /// What the model of a guarded run had read when it wrote these calls.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) read_before: Option<Box<Reading>>,
    #[serde(skip)]
    pub(super) bounds: Bounds,
}

/// Spares each step a look at all the calls. The default assumes nothing.
#[derive(Clone, Debug, Default)]
pub(super) struct Bounds {
    /// All calls before this are done.
    open_from: usize,
    /// No call from here on has started.
    untouched_from: Option<usize>,
    /// Every open call from here on is on lane 0.
    in_lane_from: Option<usize>,
}

impl Bounds {
    pub(super) fn of_new(slots: &[Slot]) -> Self {
        let last_free = slots.iter().rposition(|slot| !slot.is_done() && slot.policy.lane != Some(0));
        Self { open_from: 0, untouched_from: Some(0), in_lane_from: Some(last_free.map_or(0, |at| at + 1)) }
    }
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
        let Bounds { open_from, untouched_from, in_lane_from } = self.bounds;
        let all_wait_from = untouched_from.zip(in_lane_from).map_or(usize::MAX, |(a, b)| a.max(b));
        for (position, slot) in
            (open_from..).zip(&self.slots[open_from..]).filter(|(_, slot)| !slot.is_done())
        {
            if position >= all_wait_from && !is_anyone_asked && taken.contains(&(0, true)) {
                break;
            }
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
        let touched = self.slots.iter().take(self.bounds.untouched_from.unwrap_or(usize::MAX));
        touched.skip(self.bounds.open_from).filter(|slot| slot.is_at_work()).count()
    }

    /// Changes a call that is open.
    pub(super) fn advance(&mut self, call: usize, change: impl FnOnce(&mut Slot)) {
        let Some(slot) = self.slots.get_mut(call).filter(|slot| !slot.is_done()) else { return };
        change(slot);
        let Bounds { open_from, untouched_from, .. } = &mut self.bounds;
        *untouched_from = untouched_from.map(|from| from.max(call + 1));
        *open_from += self.slots[*open_from..].iter().take_while(|slot| slot.is_done()).count();
    }
}

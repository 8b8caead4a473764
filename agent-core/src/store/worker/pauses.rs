//! The runs that one worker leaves alone for a while. The store is not told, since another worker may do better.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, SystemTime};

use tokio::time::Instant;

use super::claiming::Outcome;
use crate::store::LogSummary;

const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// How many looks the worker that has a run's folder gets, before another takes the run.
const HEAD_START: u32 = 5;

pub(super) struct Pauses {
    interval: Duration,
    by_key: HashMap<String, Pause>,
}

enum Pause {
    /// Ends early if the run changes.
    NotDue(LogSummary, Option<SystemTime>),
    LeftToOthers(LogSummary, Instant),
    /// After an attempt, so that a run which stays due is not tried without a break.
    Tried {
        at: Instant,
        length: Duration,
    },
}

impl Pauses {
    pub(super) fn new(interval: Duration) -> Self {
        Self { interval, by_key: HashMap::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.by_key.len()
    }

    pub(super) fn note(&mut self, log: LogSummary, outcome: &Outcome) {
        let key = log.key.clone();
        let at = Instant::now();
        let pause = match (outcome, self.by_key.get(&key)) {
            (Outcome::NotDue(until), _) => Pause::NotDue(log, *until),
            (Outcome::LeftToOthers, _) => Pause::LeftToOthers(log, at),
            (Outcome::Failed(_), Some(Pause::Tried { length, .. })) => {
                Pause::Tried { at, length: length.saturating_mul(2).min(LONGEST_PAUSE) }
            }
            (Outcome::Failed(_) | Outcome::Attended, _) => Pause::Tried { at, length: self.interval },
        };
        self.by_key.insert(key, pause);
    }

    pub(super) fn holds(&self, log: &LogSummary) -> bool {
        match self.by_key.get(&log.key) {
            Some(Pause::NotDue(seen, until)) => seen == log && until.is_none_or(|at| at > SystemTime::now()),
            Some(Pause::LeftToOthers(_, at)) => at.elapsed() < self.interval.saturating_mul(HEAD_START),
            Some(Pause::Tried { at, length }) => at.elapsed() < *length,
            None => false,
        }
    }

    /// Whether the others have had their chance at the run, and have not taken it.
    pub(super) fn was_left_to_others(&self, log: &LogSummary) -> bool {
        matches!(self.by_key.get(&log.key), Some(Pause::LeftToOthers(seen, _)) if seen == log)
    }

    /// A run that is not listed may only be locked for a moment by another worker that passes it over too. So
    /// what is known of it lasts a while, or those workers could make each other begin again for ever.
    pub(super) fn forget_all_but<'a>(&mut self, listed: impl Iterator<Item = &'a LogSummary>) {
        let listed: HashSet<&str> = listed.map(LogSummary::key).collect();
        let memory = self.interval.saturating_mul(2 * HEAD_START);
        self.by_key.retain(|key, pause| match pause {
            _ if listed.contains(key.as_str()) => true,
            Pause::NotDue(..) => false,
            Pause::LeftToOthers(_, at) => at.elapsed() < memory,
            Pause::Tried { at, length } => at.elapsed() < length.saturating_mul(2),
        });
    }
}

//! When a run needs a worker. The store is told the time, so that a worker need not read the runs that do not.

use std::time::{Duration, SystemTime};

use super::LogSummary;
use super::runs::stop_of;
use crate::run::{State, Stop};

/// Before the present on every clock, however far two machines disagree.
pub(super) const AT_ONCE: Option<SystemTime> = Some(SystemTime::UNIX_EPOCH);

/// A person who has answered one of several calls is likely to answer the next, and a driver would be in the way.
const TIME_FOR_THE_REST: Duration = Duration::from_secs(2);

/// For a run that its driver lets go. One that failed has told its host so, and stays as it is.
pub(super) fn due_when_left(state: &State, stop: Stop) -> Option<SystemTime> {
    match stop {
        Stop::Unfinished => AT_ONCE,
        Stop::Suspended => state.first_expiry(),
        _ => None,
    }
}

/// For a run that may have been answered since.
pub(super) fn due_now(state: &State, stop: Stop) -> Option<SystemTime> {
    if stop == Stop::Suspended && state.is_answered() { AT_ONCE } else { due_when_left(state, stop) }
}

/// For a run that is being answered.
pub(super) fn due_after_answer(state: &State, stop: Stop) -> Option<SystemTime> {
    let due = due_now(state, stop);
    if stop != Stop::Suspended || due != AT_ONCE || state.pending().is_empty() {
        return due;
    }
    state.first_expiry().into_iter().chain([SystemTime::now() + TIME_FOR_THE_REST]).min()
}

/// All that the last record of a run tells about it.
pub(super) fn may_be_due(run: &LogSummary) -> bool {
    matches!(stop_of(run), Stop::Unfinished | Stop::Suspended)
}

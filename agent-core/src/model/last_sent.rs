//! What a run's last request sent of the history, which its next can send again as it is.

use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use foldhash::quality::RandomState;

#[derive(Default)]
pub(crate) struct LastSent {
    /// Its seed is unknown to whoever writes the messages.
    pub(crate) digests: RandomState,
    history: Mutex<Option<SentHistory>>,
}

pub(crate) struct SentHistory {
    /// How many of the first messages it has.
    pub(crate) messages: usize,
    /// Of those messages, and of how they were written.
    pub(crate) digest: u64,
    /// The items of an array, without its brackets. They share the memory of their request.
    pub(crate) json: Bytes,
}

impl LastSent {
    pub(crate) fn take(&self) -> Option<SentHistory> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    pub(crate) fn put(&self, history: SentHistory) {
        *self.history.lock().unwrap_or_else(PoisonError::into_inner) = Some(history);
    }
}

//! Messages for a run that is at work.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::message::Content;

/// Takes what a user says while a run works. Give it to the run with [`listen_to`](crate::agent::Run::listen_to).
/// Clones are the same inbox.
#[derive(Clone, Default)]
pub struct Inbox(Arc<Mutex<Queue>>);

#[derive(Default)]
struct Queue {
    waiting: VecDeque<String>,
    /// How many have been delivered.
    delivered: usize,
}

/// Says which messages were read, so that they leave the inbox only once a run has them.
#[derive(Clone, Copy)]
pub(super) struct Receipt(usize);

impl Inbox {
    /// An empty inbox.
    pub fn new() -> Self {
        Self::default()
    }

    /// The message joins the conversation before the run's next request, or at its end if it makes no more.
    /// If no run listens, it waits here for the next that does. A blank one is ignored.
    pub fn send(&self, message: impl Into<String>) {
        self.queue().waiting.extend(Some(message.into()).filter(|text| !text.trim().is_empty()));
    }

    /// Whether every message has joined a conversation.
    pub fn is_empty(&self) -> bool {
        self.queue().waiting.is_empty()
    }

    pub(super) fn read(&self) -> Option<(Vec<Content>, Receipt)> {
        let Queue { waiting, delivered } = &*self.queue();
        let contents = || waiting.iter().cloned().map(Content::Text).collect();
        (!waiting.is_empty()).then(|| (contents(), Receipt(delivered + waiting.len())))
    }

    pub(super) fn confirm(&self, Receipt(read): Receipt) {
        let Queue { waiting, delivered } = &mut *self.queue();
        *delivered += waiting.drain(..read.saturating_sub(*delivered)).len();
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Inbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inbox").field("waiting", &self.queue().waiting.len()).finish()
    }
}

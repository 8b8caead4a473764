//! What has been asked of clients that have no session, and so bring each answer in another request.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use serde_json::{Value, json};
use uuid::Uuid;

use super::running::{InnerQuestion, Running};

const MOST_TICKETS: usize = 10_000;
/// Each of these calls holds its memory, and a script a thread too.
const MOST_PARKED: usize = 256;

/// A ticket is kept here, rather than signed and sent, so that it can be used only once.
#[derive(Default)]
pub(super) struct Tickets {
    open: Mutex<VecDeque<(Uuid, Ticket)>>,
    secret: RandomState,
}

pub(super) enum Ticket {
    /// The call itself was asked about. Its body has not begun, so it is made anew, with the values
    /// that its caller has by then.
    Unstarted { answered: Vec<Answered>, question: u64, expires: Instant },
    /// A call that it made was asked about. Making it anew would repeat what it has done, so it waits.
    Parked { request: u64, running: Running, question: InnerQuestion },
}

/// The hash of a question, and the client's reply.
pub(super) type Answered = (u64, Value);

impl Tickets {
    pub(super) fn issue(&self, ticket: Ticket) -> String {
        let mut open = self.open();
        if open.len() == MOST_TICKETS {
            open.pop_front();
        }
        let id = Uuid::new_v4();
        open.push_back((id, ticket));
        id.to_string()
    }

    pub(super) fn take(&self, id: &str) -> Option<Ticket> {
        let id = Uuid::try_parse(id).ok()?;
        let mut open = self.open();
        let position = open.iter().rposition(|(known, _)| *known == id)?;
        match open.remove(position)?.1 {
            Ticket::Unstarted { expires, .. } if Instant::now() >= expires => None,
            // A parked call has done something, so even a late client is told how it ended.
            ticket => Some(ticket),
        }
    }

    pub(super) fn has_room_to_park(&self) -> bool {
        let is_waiting =
            |ticket: &Ticket| matches!(ticket, Ticket::Parked { question, .. } if question.is_open());
        self.open().iter().filter(|(_, ticket)| is_waiting(ticket)).count() < MOST_PARKED
    }

    /// A keyed hash of some arguments, and of what they are for.
    pub(super) fn hash(&self, subject: impl Hash, arguments: &str) -> u64 {
        // A client may write the same arguments in another order the second time.
        let mut arguments = serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments));
        Value::sort_all_objects(&mut arguments);
        self.secret.hash_one((subject, arguments.to_string()))
    }

    fn open(&self) -> MutexGuard<'_, VecDeque<(Uuid, Ticket)>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

//! What has been asked of clients that have no session, and so bring each answer in another request.

use std::collections::VecDeque;
use std::hash::{BuildHasher, Hash, RandomState};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use uuid::Uuid;

use super::owner::Owner;
use super::running::{InnerQuestion, Running};
use crate::mcp::lock;

const MOST_TICKETS: usize = 10_000;
/// Twice the wait for an answer, so that a late client is still told how its call ended.
const LONGEST_KEPT: Duration = Duration::from_secs(1200);
/// Each of these calls holds its memory, and a script a thread too.
const MOST_PARKED_OF_ONE: usize = 256;
const MOST_PARKED: usize = 1024;

struct Issued {
    id: Uuid,
    owner: Owner,
    at: Instant,
    ticket: Ticket,
}

/// A ticket is kept here, rather than signed and sent, so that it can be used only once.
#[derive(Default)]
pub(super) struct Tickets {
    open: Mutex<VecDeque<Issued>>,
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
    pub(super) fn issue(&self, owner: &Owner, ticket: Ticket) -> String {
        let mut open = lock(&self.open);
        while open.pop_front_if(|oldest| oldest.at.elapsed() > LONGEST_KEPT).is_some() {}
        if open.len() >= MOST_TICKETS {
            // Whoever has a large share pays for the room, so that one owner cannot push the others' out.
            let is_own = |issued: &Issued| issued.owner == *owner;
            let has_many = open.iter().filter(|issued| is_own(issued)).count() >= MOST_TICKETS / 10;
            let oldest = open.iter().position(|issued| !has_many || is_own(issued));
            open.remove(oldest.unwrap_or_default());
        }
        let id = Uuid::new_v4();
        open.push_back(Issued { id, owner: owner.clone(), at: Instant::now(), ticket });
        id.to_string()
    }

    pub(super) fn take(&self, owner: &Owner, id: &str) -> Option<Ticket> {
        let id = Uuid::try_parse(id).ok()?;
        let mut open = lock(&self.open);
        let position = open.iter().rposition(|issued| issued.id == id && issued.owner == *owner)?;
        match open.remove(position)?.ticket {
            Ticket::Unstarted { expires, .. } if Instant::now() >= expires => None,
            // A parked call has done something, so even a late client is told how it ended.
            ticket => Some(ticket),
        }
    }

    pub(super) fn has_room_to_park(&self, owner: &Owner) -> bool {
        let open = lock(&self.open);
        let parked = open
            .iter()
            .filter(|it| matches!(&it.ticket, Ticket::Parked { question, .. } if question.is_open()));
        parked.clone().count() < MOST_PARKED
            && parked.filter(|it| it.owner == *owner).count() < MOST_PARKED_OF_ONE
    }

    /// A keyed hash of some arguments, and of what they are for.
    pub(super) fn hash(&self, subject: impl Hash, arguments: &str) -> u64 {
        // A client may write the same arguments in another order the second time.
        let mut arguments = serde_json::from_str(arguments).unwrap_or_else(|_| json!(arguments));
        Value::sort_all_objects(&mut arguments);
        self.secret.hash_one((subject, arguments.to_string()))
    }
}

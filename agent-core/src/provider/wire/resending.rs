//! Writes a history without encoding again what the run's last request had of it.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Range;

use bytes::Bytes;

use super::{Json, Piece, Turns};
use crate::message::{Media, Message};
use crate::model::{ModelError, Request, SentHistory};

/// A larger body is not kept while the run's tools work. Sending it takes far longer than encoding it.
const MOST_KEPT_BYTES: usize = 4 << 20;

/// How one API writes the turns of a history.
pub(crate) struct Style<'a, C> {
    pub(crate) api: &'a str,
    pub(crate) takes: fn(&Media) -> bool,
    /// All else that the bytes of a turn depend on.
    pub(crate) context: C,
}

/// The part of a body that the next one can begin its history with.
pub(super) struct Settled {
    messages: usize,
    digest: u64,
    place: Range<usize>,
}

impl Json {
    /// Adds the request's turns to an open array. `write` gets whether each is the model's, and its pieces.
    pub(crate) fn history(
        &mut self,
        request: &Request<'_>,
        style: Style<'_, impl Hash>,
        mut write: impl FnMut(&mut Self, bool, &[Piece<'_>]),
    ) -> Result<(), ModelError> {
        let mut write_turns = |json: &mut Self, messages: &[Message]| {
            let turns = Turns::new(messages, style.api, style.takes)?;
            turns.iter().for_each(|(is_model, pieces)| write(json, is_model, pieces));
            Ok::<_, ModelError>(())
        };
        let all = request.messages;
        let (Some(memory), Some(settled)) =
            (request.last_sent, (1..all.len()).rfind(|at| can_split(all, *at)))
        else {
            return write_turns(self, all);
        };
        // The conversation's own messages are known by their place. Hooks, cures and a window that cuts results
        // make a copy, in which any message can differ, so those are known by their content.
        let place = request.start_in_conversation();
        let mut hasher = memory.digests.build_hasher();
        (style.api, &style.context, place).hash(&mut hasher);
        let mut digest_after = |messages: &[Message]| {
            if place.is_none() {
                Message::hash_slice(messages, &mut hasher);
            }
            hasher.finish()
        };
        let last = memory.take().filter(|last| last.messages <= settled && can_split(all, last.messages));
        let (old, new) = all[..settled].split_at(last.as_ref().map_or(0, |last| last.messages));
        let old_digest = digest_after(old);
        let last = last.filter(|last| last.digest == old_digest);
        let digest = digest_after(new);

        let start = self.len();
        let unwritten = if last.is_some() { new } else { &all[..settled] };
        if let Some(last) = last {
            self.values_of(last.body, last.place);
        }
        write_turns(self, unwritten)?;
        self.settled = Some(Settled { messages: settled, digest, place: start..self.len() });
        write_turns(self, &all[settled..])
    }
}

impl Settled {
    pub(super) fn keep(self, body: &Bytes, request: &Request<'_>) {
        let Some(memory) = request.last_sent.filter(|_| body.len() <= MOST_KEPT_BYTES) else { return };
        let Self { messages, digest, place } = self;
        memory.put(SentHistory { messages, digest, body: body.clone(), place });
    }
}

/// Between calls and their results one turn always ends and another begins, and neither can change the other.
fn can_split(messages: &[Message], at: usize) -> bool {
    messages[at - 1].tool_calls().next().is_some() && !messages[at].results().is_empty()
}

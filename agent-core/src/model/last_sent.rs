//! What a run's last request sent of the history, which its next can send again as it is.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use bytes::Bytes;
use foldhash::quality::RandomState;

use crate::message::{Message, Part};

#[derive(Default)]
pub(crate) struct LastSent {
    /// Its seed is unknown to whoever writes the messages.
    pub(crate) digests: RandomState,
    history: Mutex<Option<SentHistory>>,
    /// How many of the conversation's first messages are known to be plain.
    plain: AtomicUsize,
}

pub(crate) struct SentHistory {
    /// How many of the first messages it has.
    pub(crate) messages: usize,
    /// Of those messages, and of how they were written.
    pub(crate) digest: u64,
    /// The whole of that request.
    pub(crate) body: Bytes,
    /// Where in it they are, as the items of an array.
    pub(crate) place: Range<usize>,
}

impl LastSent {
    /// How many of the first messages have no media and no native part. Each is looked at once in a run.
    pub(crate) fn plain_messages(&self, conversation: &[Message]) -> usize {
        // The last message can still grow, if it is a reply that the provider has paused.
        let settled = &conversation[..conversation.len().saturating_sub(1)];
        let known = self.plain.load(Ordering::Relaxed).min(settled.len());
        let plain = known + settled[known..].iter().take_while(|message| is_plain(message)).count();
        self.plain.store(plain, Ordering::Relaxed);
        plain
    }

    pub(crate) fn take(&self) -> Option<SentHistory> {
        self.history.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    pub(crate) fn put(&self, history: SentHistory) {
        *self.history.lock().unwrap_or_else(PoisonError::into_inner) = Some(history);
    }
}

fn is_plain(message: &Message) -> bool {
    match message {
        Message::Assistant(parts) => !parts.iter().any(|part| matches!(part, Part::Native(_))),
        other => !other.has_media(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::message::{Content, Media};

    #[test]
    fn the_plain_messages_end_before_the_first_attachment_also_one_that_joins_the_last_message() {
        let memory = LastSent::default();
        let mut conversation = vec![Message::user("Hello"); 3];
        assert_eq!(memory.plain_messages(&conversation), 2);

        conversation[2] = Message::User(vec![Content::Media(Media::new("image/png", vec![0]))]);
        conversation.extend([Message::user("Hello"), Message::user("Hello")]);
        assert_eq!(memory.plain_messages(&conversation), 2);
    }
}

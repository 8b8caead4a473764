//! What a guarded conversation has read, and which of its words the user typed.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::window::{is_results, is_user};
use super::{Conversation, State};
use crate::catalog::Reading;
use crate::message::{Content, Message};
use crate::version::is_default;

/// Of the typed text that no message holds. A store writes it again whenever it changes.
const MOST_LOOSE_BYTES: usize = 64 << 10;

/// The default is that of a conversation in which nothing was ever guarded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Trust {
    /// Its typed text is only that which no message holds: answers to `ask_user`, and what was forgotten.
    #[serde(skip_serializing_if = "is_default")]
    read: Reading,
    /// Among the messages that are accounted for, the stretches in which the user typed nothing. An end is excluded.
    #[serde(skip_serializing_if = "is_default")]
    untyped: Vec<(usize, usize)>,
}

/// Where the message came from that a run has just added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Prompt {
    /// From the user.
    #[default]
    Typed,
    /// From someone whom the host does not trust.
    Untrusted,
    /// From another agent's model, which may echo anything.
    Delegated,
    /// It has added none, or not just now.
    Absent,
}

impl Prompt {
    /// Of a run that the host begins with `contents`.
    pub(crate) fn of(contents: &[Content], is_untrusted: bool) -> Self {
        match (contents, is_untrusted) {
            ([], _) => Self::Absent,
            (_, true) => Self::Untrusted,
            (_, false) => Self::Typed,
        }
    }
}

impl Conversation {
    pub(crate) fn reading(&self) -> &Reading {
        &self.trust.read
    }

    /// What it has read that is untrusted or private, if anything. Boxed, since most turns have no use for it.
    pub(super) fn exposure(&self) -> Option<Box<Reading>> {
        let read = self.reading();
        (read.untrusted.is_some() || read.private.is_some()).then(|| Box::new(read.without_typed()))
    }

    pub(super) fn read(&mut self, more: &Reading) {
        self.trust.read.add(more);
        let typed = &mut self.trust.read.typed;
        let mut room = MOST_LOOSE_BYTES;
        // What is let go only costs a question.
        let oldest =
            typed.iter().rposition(|text| room.checked_sub(text.len()).map(|left| room = left).is_none());
        typed.drain(..oldest.map_or(0, |too_much| too_much + 1));
    }

    /// All that the user has typed.
    pub(super) fn typed(&self) -> Vec<Arc<str>> {
        let mut untyped = self.trust.untyped.iter().peekable();
        let mut typed = self.trust.read.typed.clone();
        for (position, message) in self.messages().iter().enumerate().take(self.accounted) {
            while untyped.next_if(|(_, end)| *end <= position).is_some() {}
            if let Message::User(contents) = message
                && untyped.peek().is_none_or(|(start, _)| position < *start)
            {
                typed.extend(contents.iter().filter_map(|content| match content {
                    Content::Text(text) => Some(text.as_str().into()),
                    Content::Media(_) => None,
                }));
            }
        }
        typed
    }

    fn mark_untyped(&mut self, start: usize, end: usize) {
        let is_next_to = |(_, last_end): &&(usize, usize)| {
            self.messages().get(*last_end..start).is_none_or(|between| !between.iter().any(is_user))
        };
        let joined = self.trust.untyped.last().filter(is_next_to).copied();
        self.trust.untyped.pop_if(|_| joined.is_some());
        self.trust.untyped.push((joined.map_or(start, |(earlier, _)| earlier.min(start)), end));
    }

    /// Takes the messages before `end` that no guarded run has added for the worst that they can be.
    fn account_for_unknown(&mut self, end: usize) {
        let Some(unknown) = self.messages().get(self.accounted..end).filter(|it| !it.is_empty()) else {
            return;
        };
        self.read(&Reading::of_unknown_history(unknown.iter().any(is_results)));
        self.mark_untyped(self.accounted, end);
        self.accounted = end;
    }

    /// For when the last messages have been `removed`. What was read stays, since nothing says where it was.
    pub(super) fn rewind_trust(&mut self, removed: &[Message]) {
        let length = self.messages().len();
        if length == 0 {
            self.trust = Trust::default();
        }
        // Any call among them may have brought an answer, so only those that can still be seen are kept.
        if removed.iter().any(is_results) {
            let mut typed = std::mem::take(&mut self.trust.read.typed);
            let results = || self.messages().iter().flat_map(Message::results);
            typed.retain(|text| results().any(|result| result.text == **text));
            self.trust.read.typed = typed;
        }
        self.trust.untyped.retain_mut(|(start, end)| {
            *end = length.min(*end);
            start < end
        });
    }

    /// Puts `messages`, in which summaries and notes stand among the user's words, in place of all.
    pub(super) fn replace_keeping_trust(&mut self, messages: Vec<Message>) {
        let was_guarded = self.accounted > 0;
        if was_guarded {
            self.account_for_unknown(self.messages().len());
            self.read(&Reading { typed: self.typed(), ..Reading::default() });
        }
        self.replace_from(0, messages);
        if was_guarded {
            self.accounted = self.messages().len();
            self.trust.untyped = vec![(0, self.accounted)];
        }
    }
}

impl State {
    /// From now on the run accounts for every message that it adds.
    pub(super) fn begin_guarding(&mut self, prompt: Prompt) {
        if std::mem::replace(&mut self.is_guarded, true) {
            return;
        }
        let conversation = &mut self.conversation;
        let length = conversation.messages().len();
        let own = length.saturating_sub(usize::from(prompt != Prompt::Absent));
        conversation.account_for_unknown(own);
        if matches!(prompt, Prompt::Untrusted | Prompt::Delegated) {
            conversation.mark_untyped(own, length);
        }
        let is_attachment = |content: &Content| matches!(content, Content::Media(_));
        match conversation.messages().get(own) {
            _ if prompt == Prompt::Untrusted => conversation.read(&Reading::of_untrusted("the prompt")),
            Some(Message::User(contents)) if contents.iter().any(is_attachment) => {
                conversation.read(&Reading::of_untrusted("an attachment"));
            }
            _ => {}
        }
        if let Some(turn) = &mut self.turn {
            turn.read_before = conversation.exposure();
        }
    }

    pub(super) fn account_for_messages(&mut self) {
        if self.is_guarded {
            self.conversation.accounted = self.conversation.messages().len();
        }
    }

    /// Adds words of the loop's own in the user's place.
    pub(super) fn push_untyped(&mut self, message: Message) {
        let position = self.conversation.messages().len();
        self.conversation.push(message);
        if self.is_guarded {
            self.conversation.mark_untyped(position, position + 1);
        }
    }

    /// What a call of the open turn is judged by. `leads_on` says that it can make other calls.
    pub(super) fn reading_for_call(&self, leads_on: bool) -> Option<Box<Reading>> {
        let mut before =
            self.turn.as_ref().filter(|_| self.is_guarded)?.read_before.clone().unwrap_or_default();
        if leads_on || before.untrusted.is_some() {
            before.typed = self.conversation.typed();
        }
        Some(before)
    }
}

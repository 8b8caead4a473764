//! Shortens a history, and never parts a call from its result.

use serde::{Deserialize, Serialize};

use crate::message::{Content, Message};
use crate::tool::cut;

const SUMMARY_HEADING: &str = "Summary of the conversation so far:\n\n";
/// A result cut shorter than this tells the model too little to be worth a request.
const SHORTEST_RESULT: usize = 512;

/// One way to shorten one history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Compaction {
    /// The number of oldest messages that go.
    pub(crate) dropped: usize,
    /// What stands in for them.
    pub(crate) summary: Option<String>,
    /// The bytes that each remaining result is cut to.
    longest_result: Option<usize>,
}

impl Compaction {
    /// Leaves at most `most` messages, or the latest exchange if that is more.
    pub(crate) fn window(messages: &[Message], most: usize) -> Option<Self> {
        let is_user = |at: &usize| matches!(messages[*at], Message::User(_));
        let can_start = |at: &usize| !matches!(messages[*at], Message::ToolResults(_));
        let first = messages.len().checked_sub(most).filter(|first| *first > 0)?;
        // A window that opens on the model's turn needs one place for the request that it serves.
        let start = (first..messages.len())
            .find(is_user)
            .or_else(|| (first + 1..messages.len()).find(can_start))
            .or_else(|| (0..messages.len()).rfind(can_start))?;
        let is_shorter = start > usize::from(!is_user(&start));
        is_shorter.then(|| Self { dropped: start, ..Self::default() })
    }

    /// Something that makes the history smaller than `self` does, for a model that it did not fit.
    pub(crate) fn tighter(&self, messages: &[Message]) -> Option<Self> {
        let left = &messages[self.dropped..];
        if let Some(window) = Self::window(messages, left.len() / 2).filter(|it| it.dropped > self.dropped) {
            return Some(window);
        }
        let sizes = left.iter().flat_map(Message::results);
        let longest = self.longest_result.or(sizes.map(|result| result.text.len()).max())? / 2;
        (longest >= SHORTEST_RESULT).then(|| Self { longest_result: Some(longest), ..self.clone() })
    }

    pub(crate) fn apply(&self, messages: &mut Vec<Message>) {
        let dropped: Vec<Message> = messages.drain(..self.dropped.min(messages.len())).collect();
        if !matches!(messages.first(), Some(Message::User(_))) {
            let request = dropped.into_iter().rfind(|message| matches!(message, Message::User(_)));
            messages.splice(..0, request);
        }
        if let (Some(summary), Some(Message::User(content))) = (&self.summary, messages.first_mut()) {
            content.retain(|old| !matches!(old, Content::Text(text) if text.starts_with(SUMMARY_HEADING)));
            content.insert(0, Content::Text(format!("{SUMMARY_HEADING}{summary}")));
        }
        let Some(most) = self.longest_result else { return };
        for message in messages {
            let Message::ToolResults(results) = message else { continue };
            for result in results.iter_mut().filter(|result| result.text.len() > most) {
                let cut = if result.is_json { cut::json } else { cut::text };
                result.text = cut(&result.text, most, None);
            }
        }
    }
}

//! How version 1 shortened a history, for the runs that it stored. Nothing writes one now.

use serde::{Deserialize, Serialize};

use super::window::SUMMARY_HEADING;
use crate::message::{Content, Message};
use crate::tool::cut;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Compaction {
    /// The number of oldest messages that go.
    dropped: usize,
    /// What stands in for them.
    summary: Option<String>,
    /// The bytes that each remaining result is cut to.
    longest_result: Option<usize>,
}

impl Compaction {
    pub(super) fn apply(&self, messages: &mut Vec<Message>) {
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

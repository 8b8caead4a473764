//! What a page has to know of a conversation's messages, and no model is sent.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Conversation;

/// In the order of their messages' positions. serde cannot read a map with numbers for keys where a host
/// has flattened a conversation.
pub(crate) type Marks = Vec<(usize, Mark)>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Mark {
    /// The host's id for a prompt.
    Id(String),
    /// A reply that was refused, or the run's own words about it.
    Withheld,
}

impl Conversation {
    /// The [id](crate::agent::Run::prompt_id) of the prompt at this position of the messages, if it has one.
    pub fn prompt_id(&self, position: usize) -> Option<&str> {
        match self.mark(position)? {
            Mark::Id(id) => Some(id),
            Mark::Withheld => None,
        }
    }

    /// Whether the text of the message at this position is for the model alone: it is a reply that a hook or
    /// the type of the answer refused, or the correction that followed. A page leaves it out.
    pub fn is_withheld(&self, position: usize) -> bool {
        self.mark(position) == Some(&Mark::Withheld)
    }

    fn mark(&self, position: usize) -> Option<&Mark> {
        self.marks_from(position).first().filter(|(marked, _)| *marked == position).map(|(_, mark)| mark)
    }

    pub(crate) fn marks_from(&self, position: usize) -> &[(usize, Mark)] {
        &self.marks[self.marks.partition_point(|(marked, _)| *marked < position)..]
    }

    pub(crate) fn mark_last(&mut self, mark: Mark) {
        self.add_marks(self.messages().len().checked_sub(1).map(|last| (last, mark)));
    }

    /// One that is out of order, or about no message, is left out.
    pub(crate) fn add_marks(&mut self, marks: impl IntoIterator<Item = (usize, Mark)>) {
        for (position, mark) in marks {
            if position < self.messages().len() && self.marks_from(position).is_empty() {
                Arc::make_mut(&mut self.marks).push((position, mark));
            }
        }
    }

    pub(super) fn drop_marks_from(&mut self, position: usize) {
        let kept = self.marks.len() - self.marks_from(position).len();
        if kept < self.marks.len() {
            Arc::make_mut(&mut self.marks).truncate(kept);
        }
    }
}

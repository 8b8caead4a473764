//! The pieces of a reply that are waiting to be passed on.

use std::mem::take;

use super::think::Splitter;
use crate::message::Part;
use crate::model::{Delta, Reply};

/// Beyond this many, pieces are joined. Only a body that came all at once has more.
const MOST_WAITING: usize = 1024;

#[derive(Default)]
pub(crate) struct Deltas {
    is_heard: bool,
    waiting: Vec<Delta>,
    splitter: Splitter,
    /// All the text so far.
    said: String,
    has_reasoned: bool,
}

impl Deltas {
    pub(super) fn new(is_heard: bool) -> Self {
        Self { is_heard, ..Self::default() }
    }

    pub(crate) fn text(&mut self, piece: &str) {
        if self.is_heard {
            let (thought, text) = self.splitter.push(piece);
            self.reasoning(&thought);
            self.said.push_str(&text);
            self.push(Delta::Text(text));
        }
    }

    pub(crate) fn reasoning(&mut self, piece: &str) {
        if self.is_heard && !piece.is_empty() {
            self.has_reasoned = true;
            self.push(Delta::Reasoning(piece.into()));
        }
    }

    /// Adds what the finished reply has and no piece had.
    pub(super) fn catch_up(&mut self, reply: &Reply) {
        if !self.is_heard {
            return;
        }
        if !self.has_reasoned && self.said.is_empty() {
            for part in &reply.parts {
                if let Part::Reasoning(thought) = part {
                    self.reasoning(thought);
                }
            }
        }
        let mut text = reply.text();
        if text.starts_with(&self.said) {
            text.drain(..self.said.len());
            self.push(Delta::Text(text));
        }
    }

    pub(crate) fn take(&mut self) -> Vec<Delta> {
        take(&mut self.waiting)
    }

    fn push(&mut self, delta: Delta) {
        let is_full = self.waiting.len() >= MOST_WAITING;
        match (self.waiting.last_mut().filter(|_| is_full), delta) {
            (_, Delta::Text(text)) if text.is_empty() => {}
            (Some(Delta::Text(last)), Delta::Text(more))
            | (Some(Delta::Reasoning(last)), Delta::Reasoning(more)) => last.push_str(&more),
            (_, delta) => self.waiting.push(delta),
        }
    }
}

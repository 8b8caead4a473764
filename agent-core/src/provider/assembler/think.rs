//! Reasoning that a server left at the start of the text, between `<think>` and `</think>`.

use std::mem::take;

use super::Block;

const OPEN: &str = "<think>";
const CLOSE: &str = "</think>";

/// The most blank bytes before the tag, since a listener is kept waiting for them.
const LONGEST_INDENT: usize = 64;

/// `text` from its first character that is not blank, unless that comes too late for a tag.
fn unindented(text: &str) -> Option<&str> {
    let rest = text.trim_start();
    (text.len() - rest.len() <= LONGEST_INDENT).then_some(rest)
}

/// Moves such reasoning out of the block's text. A tag that never closes counts only if the reply
/// `needs_no_answer`, or an answer that merely begins with the tag would be lost.
pub(super) fn separate(block: &mut Block, needs_no_answer: bool) {
    let Some(inside) = unindented(&block.text).and_then(|text| text.strip_prefix(OPEN)) else { return };
    if let Some((thought, answer)) = inside.split_once(CLOSE).or(needs_no_answer.then_some((inside, ""))) {
        block.reasoning.push_str(thought);
        block.text = answer.trim_start().into();
    }
}

/// The same for text that comes in pieces, which may end inside a tag.
#[derive(Default)]
pub(super) struct Splitter {
    stage: Stage,
    /// What may be the start of a tag.
    held: String,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Start,
    Thought,
    /// Between the closing tag and the answer.
    Gap,
    Answer,
}

impl Splitter {
    /// Takes the next piece, and gives the reasoning and the text that are now certain.
    pub(super) fn push(&mut self, piece: &str) -> (String, String) {
        let mut thought = String::new();
        self.held.push_str(piece);
        if self.stage == Stage::Start {
            match unindented(&self.held) {
                Some(text) if text.starts_with(OPEN) => {
                    self.held = text[OPEN.len()..].into();
                    self.stage = Stage::Thought;
                }
                Some(text) if OPEN.starts_with(text) => {}
                _ => self.stage = Stage::Answer,
            }
        }
        if self.stage == Stage::Thought {
            thought = take(&mut self.held);
            if let Some(end) = thought.find(CLOSE) {
                self.held = thought[end + CLOSE.len()..].into();
                thought.truncate(end);
                self.stage = Stage::Gap;
            } else if let Some(start) = thought.rfind('<').filter(|at| CLOSE.starts_with(&thought[*at..])) {
                self.held = thought.split_off(start);
            }
        }
        if self.stage == Stage::Gap {
            self.held = self.held.trim_start().into();
            if !self.held.is_empty() {
                self.stage = Stage::Answer;
            }
        }
        (thought, if self.stage == Stage::Answer { take(&mut self.held) } else { String::new() })
    }
}

//! Keeps the head and the tail of a stream of any length.

use std::collections::VecDeque;

pub(crate) struct Capture {
    limit: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: u64,
}

impl Capture {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, head: Vec::new(), tail: VecDeque::new(), dropped: 0 }
    }

    pub(super) fn add(&mut self, bytes: &[u8]) {
        let (head, tail) = bytes.split_at(bytes.len().min(self.limit / 2 - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = (self.head.len() + self.tail.len()).saturating_sub(self.limit);
        self.tail.drain(..excess);
        self.dropped += excess as u64;
    }

    /// The text, and whether it is cut. With its marker it fits the limit, unless a marker alone does not.
    pub(super) fn take_text(&mut self) -> (String, bool) {
        const LONGEST_MARKER: usize = 40;
        let mut bytes = std::mem::take(&mut self.head);
        bytes.extend(std::mem::take(&mut self.tail));
        let text = String::from_utf8_lossy(&bytes);
        if self.dropped == 0 && text.len() <= self.limit {
            return (text.into_owned(), false);
        }
        // The marker takes the place of the seam, and so of any character that was split there.
        let half = self.limit.saturating_sub(LONGEST_MARKER) / 2;
        let head = &text[..text.floor_char_boundary(half)];
        let tail = &text[text.ceil_char_boundary(text.len() - half)..];
        let hidden = source_length(&bytes, text.len() - tail.len()) - source_length(&bytes, head.len());
        (format!("{head}\n[cut: {} bytes]\n{tail}", self.dropped + hidden as u64), true)
    }
}

/// How many of `bytes` lie behind the first `length` bytes of their text, where U+FFFD takes three.
pub(super) fn source_length(bytes: &[u8], mut length: usize) -> usize {
    let mut source = 0;
    for chunk in bytes.utf8_chunks() {
        let valid = chunk.valid().len();
        if length <= valid {
            return source + length;
        }
        source += valid + chunk.invalid().len();
        length = length.saturating_sub(valid + char::REPLACEMENT_CHARACTER.len_utf8());
    }
    source
}

//! Keeps the head and the tail of a stream of any length.

use std::collections::VecDeque;

use tokio::io::{AsyncRead, AsyncReadExt};

pub(super) struct Capture {
    limit: usize,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl Capture {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, head: Vec::new(), tail: VecDeque::new(), dropped: 0 }
    }

    pub(super) async fn drain(&mut self, stream: Option<impl AsyncRead + Unpin>) {
        let Some(mut stream) = stream else { return };
        let mut buffer = vec![0; 64 << 10];
        while let Ok(read @ 1..) = stream.read(&mut buffer).await {
            let (head, tail) = buffer[..read].split_at(read.min(self.limit / 2 - self.head.len()));
            self.head.extend(head);
            self.tail.extend(tail);
            let excess = (self.head.len() + self.tail.len()).saturating_sub(self.limit);
            self.tail.drain(..excess);
            self.dropped = self.dropped.saturating_add(excess);
        }
    }

    /// The text, of at most the limit with its marker, unless the limit is shorter than a marker.
    pub(super) fn into_text(mut self) -> String {
        const LONGEST_MARKER: usize = 40;
        let total = self.dropped.saturating_add(self.head.len() + self.tail.len());
        self.head.extend(self.tail);
        let text = String::from_utf8_lossy(&self.head);
        if self.dropped == 0 && text.len() <= self.limit {
            return text.into_owned();
        }
        // The marker takes the place of the seam, and so of any character that was split there.
        let half = self.limit.saturating_sub(LONGEST_MARKER) / 2;
        let head = &text[..text.floor_char_boundary(half)];
        let tail = &text[text.ceil_char_boundary(text.len() - half)..];
        format!("{head}\n[cut: {} bytes]\n{tail}", total.saturating_sub(head.len() + tail.len()))
    }
}

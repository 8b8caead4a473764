//! A position in JSON text, and its punctuation. A method that finds no JSON there gives `None` or `false`.

use serde::de::IgnoredAny;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'de> {
    pub(super) text: &'de str,
    /// In bytes.
    pub(super) at: usize,
}

impl<'de> Cursor<'de> {
    #[inline]
    pub(super) fn new(text: &'de str) -> Self {
        Self { text, at: 0 }
    }

    /// At the end of the text it is 0, which JSON has nowhere.
    #[inline]
    pub(super) fn byte(&self) -> u8 {
        self.text.as_bytes().get(self.at).copied().unwrap_or(0)
    }

    #[inline]
    pub(super) fn rest(&self) -> &'de [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// Steps over white space, and gives the byte after it.
    #[inline]
    pub(super) fn peek(&mut self) -> u8 {
        let mut byte = self.byte();
        // The first comparison settles all but white space.
        while byte <= b' ' && matches!(byte, b' ' | b'\n' | b'\t' | b'\r') {
            self.at += 1;
            byte = self.byte();
        }
        byte
    }

    #[inline]
    pub(super) fn is_at_end(&mut self) -> bool {
        self.peek();
        self.at == self.text.len()
    }

    /// Steps over `byte`, if that comes next.
    #[inline]
    pub(super) fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == byte;
        if is_next {
            self.at += 1;
        }
        is_next
    }

    #[inline]
    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        let is_next = self.rest().starts_with(word.as_bytes());
        if is_next {
            self.at += word.len();
        }
        is_next
    }

    /// Steps over one value of any kind, and gives its text.
    pub(super) fn skip(&mut self) -> Option<&'de str> {
        self.peek();
        let rest = self.text.get(self.at..)?;
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        self.at += values.byte_offset();
        rest.get(..values.byte_offset())
    }
}

//! Reads the strings of JSON text. Most have no escape, and are borrowed.

use std::borrow::Cow;

use super::cursor::Cursor;

/// The bytes that are searched at once.
const BLOCK: usize = 32;

impl<'de> Cursor<'de> {
    /// The cursor is at the opening quote.
    #[inline]
    pub(super) fn string(&mut self) -> Option<Cow<'de, str>> {
        self.at += 1;
        let plain = self.plain_run()?;
        if self.byte() != b'"' {
            return self.with_escapes(plain).map(Cow::Owned);
        }
        self.at += 1;
        Some(Cow::Borrowed(plain))
    }

    /// Steps over a string that is exactly `expected`, if that comes next and [is short](is_same). It must need no
    /// escape.
    #[inline(always)]
    pub(super) fn eat_string(&mut self, expected: &str) -> Option<&'de str> {
        let [b'"', found @ .., b'"'] = self.rest().get(..expected.len() + 2)? else { return None };
        let start = self.at + 1;
        let text =
            self.text.get(start..start + found.len()).filter(|_| is_same(found, expected.as_bytes()))?;
        self.at += found.len() + 2;
        Some(text)
    }

    #[inline]
    fn plain_run(&mut self) -> Option<&'de str> {
        let start = self.at;
        self.at += plain_length(self.rest());
        self.text.get(start..self.at)
    }

    fn with_escapes(&mut self, start: &str) -> Option<String> {
        let mut text = String::with_capacity(start.len() + self.rest().len().min(256));
        text.push_str(start);
        while self.eat_word("\\") {
            text.push(self.escaped()?);
            text.push_str(self.plain_run()?);
        }
        self.eat_word("\"").then_some(text)
    }

    /// The cursor is after the backslash.
    fn escaped(&mut self) -> Option<char> {
        let letter = self.byte();
        self.at += 1;
        Some(match letter {
            b'"' | b'\\' | b'/' => letter.into(),
            b'n' => '\n',
            b't' => '\t',
            b'r' => '\r',
            b'b' => '\u{8}',
            b'f' => '\u{c}',
            b'u' => {
                let first = self.code_unit()?;
                char::from_u32(first.into()).or_else(|| {
                    let second = self.eat_word("\\u").then(|| self.code_unit())??;
                    char::decode_utf16([first, second]).next()?.ok()
                })?
            }
            _ => return None,
        })
    }

    fn code_unit(&mut self) -> Option<u16> {
        let digits = self.rest().first_chunk::<4>()?;
        self.at += 4;
        digits.iter().try_fold(0, |unit, digit| Some(unit << 4 | char::from(*digit).to_digit(16)? as u16))
    }
}

#[inline]
fn is_special(byte: u8) -> bool {
    (byte == b'"') | (byte == b'\\') | (byte < b' ')
}

/// The bytes before the first quote, backslash or control character.
#[inline]
fn plain_length(bytes: &[u8]) -> usize {
    let mut length = 0;
    for word in bytes.as_chunks().0.iter().take(BLOCK / 8) {
        let marks = special_bytes(u64::from_le_bytes(*word));
        if marks != 0 {
            return length + marks.trailing_zeros() as usize / 8;
        }
        length += 8;
    }
    length + long_plain_length(&bytes[length..])
}

/// The same, for the rest of a long string or the last bytes of the text.
#[inline(never)]
fn long_plain_length(bytes: &[u8]) -> usize {
    // With no early exit, the compiler tests a block in a few vector instructions.
    let is_plain = |block: &&[u8; BLOCK]| !block.iter().fold(false, |any, byte| any | is_special(*byte));
    let length = BLOCK * bytes.as_chunks().0.iter().take_while(is_plain).count();
    match &bytes[length..] {
        // The special byte is in this block, so that does not come back here.
        rest if rest.len() >= BLOCK => length + plain_length(rest),
        rest => length + rest.iter().take_while(|byte| !is_special(**byte)).count(),
    }
}

/// Has the high bit set in the first byte that [is special](is_special), and in none before it.
#[inline]
fn special_bytes(word: u64) -> u64 {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    // A byte that is below the limit borrows, and so gains a high bit that it did not have.
    let below = |word: u64, limit: u8| word.wrapping_sub(each(limit)) & !word;
    (below(word ^ each(b'"'), 1) | below(word ^ each(b'\\'), 1) | below(word, b' ')) & each(0x80)
}

/// `==` for two of one length, from 1 to 16, which most keys have. It makes no call, and is false for any others.
#[inline]
fn is_same(a: &[u8], b: &[u8]) -> bool {
    fn have_same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
    }
    match a.len() {
        4..8 => have_same_ends::<4>(a, b),
        1 => have_same_ends::<1>(a, b),
        2..4 => have_same_ends::<2>(a, b),
        8..=16 => have_same_ends::<8>(a, b),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_differ_in_any_one_byte_are_not_the_same() {
        for length in 0..20 {
            let key = vec![b'a'; length];
            assert_eq!(is_same(&key, &key), (1..=16).contains(&length));
            for position in 0..length {
                let mut other = key.clone();
                other[position] = b'b';
                assert!(!is_same(&key, &other), "{position} of {length}");
            }
        }
    }

    #[test]
    fn every_special_byte_is_found_at_every_position() {
        for position in 0..170 {
            for byte in 0..=u8::MAX {
                let mut bytes = [0xa2, b'!', 0xdc, b' ', b']'].repeat(34);
                bytes[position] = byte;
                assert_eq!(plain_length(&bytes), if is_special(byte) { position } else { bytes.len() });
            }
        }
    }
}

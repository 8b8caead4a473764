//! Reads the numbers of JSON text, to the same values as serde_json does.

use super::cursor::Cursor;

#[derive(Clone, Copy)]
pub(super) enum Number {
    Unsigned(u64),
    /// Below zero.
    Signed(i64),
    Float(f64),
}

/// A float holds every integer of so many digits, and so the quotient of two of them is rounded correctly.
const EXACT_DIGITS: usize = 15;
const POWERS_OF_TEN: [f64; EXACT_DIGITS] =
    [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];

impl Cursor<'_> {
    /// `None` also for one that is too large for a float.
    #[inline]
    pub(super) fn number(&mut self) -> Option<Number> {
        let start = self.at;
        let is_negative = self.eat_word("-");
        let begins_with_zero = self.byte() == b'0';
        let mut digits = 0;
        let whole = self.digits(&mut digits);
        if whole == 0 || (begins_with_zero && whole > 1) {
            return None;
        }
        let has_point = self.eat_word(".");
        let decimals = if has_point { self.digits(&mut digits) } else { 0 };
        if has_point && decimals == 0 {
            return None;
        }
        if whole + decimals > EXACT_DIGITS || matches!(self.byte(), b'e' | b'E') {
            return self.long_number(start);
        }
        Some(match (has_point, is_negative) {
            (false, false) => Number::Unsigned(digits as u64),
            (false, true) if digits != 0 => Number::Signed(-digits),
            (_, false) => Number::Float(digits as f64 / POWERS_OF_TEN[decimals]),
            (_, true) => Number::Float(-(digits as f64 / POWERS_OF_TEN[decimals])),
        })
    }

    /// Appends the digits that come next to `value`, and counts them.
    #[inline]
    fn digits(&mut self, value: &mut i64) -> usize {
        let start = self.at;
        while let digit @ b'0'..=b'9' = self.byte() {
            *value = value.wrapping_mul(10).wrapping_add((digit - b'0').into());
            self.at += 1;
        }
        self.at - start
    }

    /// The cursor is before any exponent.
    fn long_number(&mut self, start: usize) -> Option<Number> {
        if self.eat_word("e") || self.eat_word("E") {
            let _ = self.eat_word("+") || self.eat_word("-");
            self.digits(&mut 0);
        }
        let written = self.text.get(start..self.at)?;
        let integer = written.parse().map(Number::Unsigned).or_else(|_| written.parse().map(Number::Signed));
        integer.ok().or_else(|| written.parse().ok().filter(|n: &f64| n.is_finite()).map(Number::Float))
    }
}

//! Reads a value that has no others inside it, and checks it.

use std::borrow::Cow;

use serde::de::{Error, Expected, Unexpected};

use super::Place;
use super::numbers::Number;
use crate::arguments::watched::Watched;
use crate::schema::node::{Node, Types};
use crate::schema::number::{Num, integer_text};

/// From here on, a type that asks for any value may get a float in place of an integer.
const WIDE: f64 = i64::MAX as f64;

impl<'de> Place<'_, '_, 'de> {
    #[inline]
    pub(super) fn null(&mut self) -> Result<(), Watched> {
        let is_null = self.reader.cursor.eat_word("null");
        self.reader.demand(is_null && self.guide.takes_null)
    }

    #[inline]
    pub(super) fn boolean(&mut self) -> Result<bool, Watched> {
        let value = self.reader.cursor.eat_word("true");
        let is_boolean = value || self.reader.cursor.eat_word("false");
        self.reader.demand(is_boolean && self.guide.takes_boolean[usize::from(value)]).map(|()| value)
    }

    #[inline]
    pub(super) fn string(&mut self) -> Result<Cow<'de, str>, Watched> {
        if let Some(text) = self.guide.word.as_ref().and_then(|word| self.reader.cursor.eat_string(word)) {
            return Ok(Cow::Borrowed(text));
        }
        let text = self.reader.cursor.string();
        let text = self.reader.expect(text)?;
        self.reader.demand(self.guide.bytes.holds(text.len()) || self.admits_string(&text))?;
        Ok(text)
    }

    /// `may_round` says that a float has been asked for, which need not have all the digits of an integer.
    #[inline]
    pub(super) fn number(&mut self, may_round: bool) -> Result<Number, Watched> {
        let start = self.reader.cursor.at;
        let number = self.reader.cursor.number();
        let number = self.reader.expect(number)?;
        let is_sure = match number {
            Number::Unsigned(n) => i64::try_from(n).is_ok_and(|n| self.guide.integers.holds(n)),
            Number::Signed(n) => self.guide.integers.holds(n),
            Number::Float(n) => self.guide.fractions.holds(n) && n.abs() < WIDE,
        };
        if !is_sure {
            self.judge_number(number, start, may_round)?;
        }
        Ok(number)
    }

    /// For the types of 128 bits.
    pub(super) fn wide_integer<N>(&mut self) -> Result<N, Watched>
    where
        N: std::str::FromStr + TryInto<i128> + Copy,
    {
        let written = self.reader.cursor.skip();
        let n: N =
            self.reader.expect(written)?.parse().map_err(|_| self.reader.fail(&"number out of range"))?;
        let fits = |node: &Node| n.try_into().is_ok_and(|n| node.admits_number(Num::Int(n), Types::NUMBER));
        self.reader.demand(self.admits(fits)).map(|()| n)
    }

    /// The error for a value of another kind than its type has asked for. A scalar is stepped over, since the type
    /// may go on without it.
    #[cold]
    pub(super) fn mismatch(&mut self, expected: &dyn Expected) -> Watched {
        let cursor = &mut self.reader.cursor;
        let text;
        let found = match cursor.peek() {
            b'[' => Some(Unexpected::Seq),
            b'{' => Some(Unexpected::Map),
            b'"' => {
                text = cursor.string();
                text.as_deref().map(Unexpected::Str)
            }
            _ if cursor.eat_word("null") => Some(Unexpected::Unit),
            _ if cursor.eat_word("true") => Some(Unexpected::Bool(true)),
            _ if cursor.eat_word("false") => Some(Unexpected::Bool(false)),
            _ => cursor.number().map(|number| match number {
                Number::Unsigned(n) => Unexpected::Unsigned(n),
                Number::Signed(n) => Unexpected::Signed(n),
                Number::Float(n) => Unexpected::Float(n),
            }),
        };
        match found {
            Some(found) => self.reader.fail(&serde_json::Error::invalid_type(found, expected)),
            None => self.reader.lost(),
        }
    }

    fn admits(&self, fits: impl FnOnce(&Node) -> bool) -> bool {
        self.reader.node(self.guide).is_none_or(|node| !self.guide.is_union && fits(node))
    }

    fn admits_string(&self, text: &str) -> bool {
        match self.reader.node(self.guide).and_then(|node| node.named.as_ref()) {
            Some(named) => named.units.find(text).is_some(),
            None => self.admits(|node| node.admits_string(text)),
        }
    }

    /// It was written from `start` to the cursor.
    fn judge_number(&mut self, number: Number, start: usize, may_round: bool) -> Result<(), Watched> {
        let (n, kind) = match number {
            Number::Unsigned(n) => (Num::Int(n.into()), Types::NUMBER),
            Number::Signed(n) => (Num::Int(n.into()), Types::NUMBER),
            Number::Float(n) => (Num::Float(n), Types::FRACTION),
        };
        self.reader.demand(self.admits(|node| node.admits_number(n, kind)))?;
        let Number::Float(n) = number else { return Ok(()) };
        // Each flattened parameter ignores the keys of the others, whose own reading rounds nothing.
        if n.abs() < WIDE || may_round || self.reader.is_ignoring {
            return Ok(());
        }
        self.reader.demand(self.reader.pass.is_trusting())?;
        let written = &self.reader.cursor.text[start..self.reader.cursor.at];
        if written.contains(['.', 'e', 'E']) || integer_text(&format!("{n:e}")).as_deref() == Some(written) {
            return Ok(());
        }
        Err(self.reader.fail(&format_args!(
            "this integer has more than 64 bits, and would be rounded to {n:e}. Send that, or a string if the tool takes one"
        )))
    }
}

//! Reads what a server sent without building a tree of it, which can take 70 times the room of its text.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{Failure, bad_response, cut_off};
use crate::message::Citation;

pub(crate) fn parse_text(bytes: &[u8]) -> Result<&str, Failure> {
    str::from_utf8(bytes).map_err(|_| bad_response("the reply is not UTF-8 text"))
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Failure> {
    serde_json::from_str(json).map_err(not_understood)
}

fn not_understood(error: serde_json::Error) -> Failure {
    if error.is_eof() { cut_off() } else { bad_response(format!("the reply was not understood: {error}")) }
}

/// The text of one JSON value. A missing value and `null` are the same, since compatible servers
/// send either for whatever they leave empty.
#[derive(Clone, Copy, Default)]
pub(crate) struct Raw<'a>(&'a str);

/// A string that is copied only if it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Raw<'a> {
    pub(crate) fn new(json: &'a str) -> Self {
        Self(if json == "null" { "" } else { json })
    }

    /// Empty if there is no value.
    pub(crate) fn json(self) -> &'a str {
        self.0
    }

    pub(crate) fn is_set(self) -> bool {
        !self.0.is_empty()
    }

    pub(crate) fn is_text(self) -> bool {
        self.0.starts_with('"')
    }

    pub(crate) fn is_list(self) -> bool {
        self.0.starts_with('[')
    }

    pub(crate) fn is_true(self) -> bool {
        self.0 == "true"
    }

    /// This value, or `other` if there is none.
    pub(crate) fn or(self, other: Self) -> Self {
        if self.is_set() { self } else { other }
    }

    /// A string that must not be lost, so anything else is an error.
    pub(crate) fn text(self) -> Result<Cow<'a, str>, Failure> {
        if self.is_set() { parse(self.0).map(|Text(text)| text) } else { Ok(Cow::Borrowed("")) }
    }

    /// A string that a reply can do without, so anything else reads as empty.
    pub(crate) fn label(self) -> Cow<'a, str> {
        if self.is_text() { self.text().unwrap_or_default() } else { Cow::Borrowed("") }
    }

    /// A call's arguments or a piece of them, which servers send as a string or as the object itself.
    pub(crate) fn arguments(self) -> Result<Cow<'a, str>, Failure> {
        if self.is_text() { self.text() } else { Ok(Cow::Borrowed(self.0)) }
    }

    /// A count of tokens. One that makes no sense is no reason to lose a reply.
    pub(crate) fn count(self) -> Option<u64> {
        let digits = self.0.trim_matches('"');
        let rounded = || digits.parse::<f64>().ok().filter(|count| count.is_finite() && *count >= 0.0);
        digits.parse().ok().or_else(|| rounded().map(|count| count as u64))
    }

    pub(crate) fn index(self) -> Result<Option<i64>, Failure> {
        self.is_set().then(|| parse(self.0)).transpose()
    }

    /// The fields of an object that have these names.
    pub(crate) fn fields<const N: usize>(self, names: [&str; N]) -> Result<[Self; N], Failure> {
        if !self.is_set() {
            return Ok([Self::default(); N]);
        }
        let mut reader = serde_json::Deserializer::from_str(self.0);
        let fields = reader.deserialize_map(Fields(names)).map_err(not_understood)?;
        reader.end().map_err(not_understood)?;
        Ok(fields)
    }

    /// A field that a reply can do without.
    pub(crate) fn get(self, name: &str) -> Self {
        self.fields([name]).map_or(Self::default(), |[field]| field)
    }

    /// Passes on each member of a list, until one fails.
    pub(crate) fn each(self, mut on_member: impl FnMut(Self) -> Result<(), Failure>) -> Result<(), Failure> {
        self.each_read_by(PhantomData::<&RawValue>, |member| on_member(Raw::new(member.get())))
    }

    /// The same for the [fields](Self::fields) of each member, which are found in the one reading.
    pub(crate) fn each_object<const N: usize>(
        self,
        names: [&str; N],
        on_member: impl FnMut([Self; N]) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        self.each_read_by(Fields(names), on_member)
    }

    fn each_read_by<S: DeserializeSeed<'a> + Copy>(
        self,
        seed: S,
        on_member: impl FnMut(S::Value) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        if !self.is_set() {
            return Ok(());
        }
        let mut failure = None;
        let members = Members { seed, on_member, failure: &mut failure };
        let outcome = serde_json::Deserializer::from_str(self.0).deserialize_seq(members);
        outcome.map_err(|error| failure.unwrap_or_else(|| not_understood(error)))
    }

    /// Reads a citation from the fields with these names, if it has a source.
    pub(crate) fn citation(self, source: &str, title: &str, quote: &str) -> Option<Citation> {
        let text =
            |name: &str| Some(self.get(name)).filter(|field| field.is_text()).map(|it| it.label().into());
        Some(Citation { source: text(source)?, title: text(title), quote: text(quote) })
    }
}

#[derive(Clone, Copy)]
struct Fields<'n, const N: usize>([&'n str; N]);

impl<'de, const N: usize> DeserializeSeed<'de> for Fields<'_, N> {
    type Value = [Raw<'de>; N];

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Self::Value, D::Error> {
        reader.deserialize_any(self)
    }
}

impl<'de, const N: usize> Visitor<'de> for Fields<'_, N> {
    type Value = [Raw<'de>; N];

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok([Raw::default(); N])
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut found = [Raw::default(); N];
        while let Some((Text(key), value)) = map.next_entry::<Text<'de>, &RawValue>()? {
            match self.0.iter().position(|name| *name == key) {
                Some(at) if found[at].is_set() && found[at].0 != value.get() => {
                    return Err(Error::custom(format_args!("`{key}` has two values")));
                }
                Some(at) => found[at] = Raw::new(value.get()),
                None => {}
            }
        }
        Ok(found)
    }
}

struct Members<'f, S, F> {
    seed: S,
    on_member: F,
    failure: &'f mut Option<Failure>,
}

impl<'de, S, F> Visitor<'de> for Members<'_, S, F>
where
    S: DeserializeSeed<'de> + Copy,
    F: FnMut(S::Value) -> Result<(), Failure>,
{
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<(), A::Error> {
        while let Some(member) = list.next_element_seed(self.seed)? {
            if let Err(failure) = (self.on_member)(member) {
                *self.failure = Some(failure);
                return Err(Error::custom("a member was refused"));
            }
        }
        Ok(())
    }
}

/// Follows the brackets of JSON text that comes in pieces, so that no piece is read twice.
#[derive(Clone, Copy, Default)]
pub(crate) struct Nesting {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
    has_opened: bool,
}

impl Nesting {
    /// Takes the next byte, and says whether it is outside every string.
    pub(crate) fn push(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'\\' if self.is_in_string => self.is_escaped = true,
            b'"' => self.is_in_string = !self.is_in_string,
            _ if self.is_in_string => {}
            b'{' | b'[' => {
                self.depth += 1;
                self.has_opened = true;
            }
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        !self.is_in_string
    }

    /// Whether an object or a list has begun and ended.
    pub(crate) fn is_closed(self) -> bool {
        self.has_opened && self.depth == 0
    }
}

//! A JSON tree that keeps what `serde_json::Value` forgets: repeated keys, and numbers as written.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use super::number::Num;

/// The most arrays and objects that may enclose one another.
pub(crate) const MAX_DEPTH: usize = 64;

#[derive(Debug)]
pub(crate) struct Item<'a> {
    /// The value exactly as written.
    pub(crate) text: &'a str,
    pub(crate) kind: Kind<'a>,
}

#[derive(Debug)]
pub(crate) enum Kind<'a> {
    Null,
    Bool,
    Number,
    String(Cow<'a, str>),
    Array(Vec<Item<'a>>),
    Object(Vec<(Cow<'a, str>, Item<'a>)>),
}

#[derive(Debug)]
pub(crate) enum Unreadable {
    Syntax(serde_json::Error),
    TooDeep,
}

impl<'a> Item<'a> {
    pub(crate) fn parse(text: &'a str, max_depth: usize) -> Result<Self, Unreadable> {
        // serde_json judges the syntax, so the splitter below only ever sees valid JSON.
        serde_json::from_str::<IgnoredAny>(text).map_err(Unreadable::Syntax)?;
        Splitter { rest: text }.item(max_depth)
    }

    /// Tells this value from every other of the same text.
    pub(crate) fn id(&self) -> usize {
        self.text.as_ptr().addr()
    }

    pub(crate) fn get(&self, key: &str) -> Option<&Item<'a>> {
        let Kind::Object(members) = &self.kind else { return None };
        members.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        let members = if let Kind::Object(members) = &self.kind { members.as_slice() } else { &[] };
        members.iter().map(|(key, _)| key.as_ref())
    }

    /// The value without white space or needless escapes, and with its numbers as written.
    pub(crate) fn plain(&self) -> String {
        match &self.kind {
            Kind::Null | Kind::Bool | Kind::Number => self.text.to_owned(),
            Kind::String(text) => quoted(text),
            Kind::Array(items) => {
                format!("[{}]", items.iter().map(Self::plain).collect::<Vec<_>>().join(","))
            }
            Kind::Object(members) => {
                let members = members.iter().map(|(key, value)| format!("{}:{}", quoted(key), value.plain()));
                format!("{{{}}}", members.collect::<Vec<_>>().join(","))
            }
        }
    }

    /// Text that is the same for two values exactly when JSON Schema calls them equal.
    pub(crate) fn canonical(&self) -> String {
        match &self.kind {
            Kind::Null | Kind::Bool => self.text.to_owned(),
            Kind::Number => Num::parse(self.text).map_or_else(|| self.text.to_owned(), |n| n.to_string()),
            Kind::String(text) => quoted(text),
            Kind::Array(items) => {
                format!("[{}]", items.iter().map(Self::canonical).collect::<Vec<_>>().join(","))
            }
            Kind::Object(members) => {
                let mut members: Vec<String> = members
                    .iter()
                    .map(|(key, value)| format!("{}:{}", quoted(key), value.canonical()))
                    .collect();
                members.sort_unstable();
                format!("{{{}}}", members.join(","))
            }
        }
    }
}

/// `text` as a JSON string.
pub(crate) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Whether JSON can write `text` as it is.
pub(crate) fn needs_no_escape(text: &str) -> bool {
    !text.contains(|character| matches!(character, '"' | '\\' | ..' '))
}

struct Splitter<'a> {
    rest: &'a str,
}

impl<'a> Splitter<'a> {
    /// Skips white space and punctuation, and returns the byte after them.
    fn next_byte(&mut self) -> Option<u8> {
        self.rest = self.rest.trim_start_matches([' ', '\t', '\r', '\n', ',', ':']);
        self.rest.bytes().next()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    /// Whether the open array or object has another item. If not, steps past its end.
    fn has_more(&mut self) -> bool {
        let ended = matches!(self.next_byte(), Some(b']' | b'}'));
        self.take(usize::from(ended));
        !ended
    }

    fn item(&mut self, depth_left: usize) -> Result<Item<'a>, Unreadable> {
        let first = self.next_byte();
        let start = self.rest;
        let kind = match first {
            Some(b'[' | b'{') if depth_left == 0 => return Err(Unreadable::TooDeep),
            Some(b'[') => {
                self.take(1);
                let mut items = Vec::new();
                while self.has_more() {
                    items.push(self.item(depth_left - 1)?);
                }
                Kind::Array(items)
            }
            Some(b'{') => {
                self.take(1);
                let mut members = Vec::new();
                while self.has_more() {
                    members.push((self.string()?, self.item(depth_left - 1)?));
                }
                Kind::Object(members)
            }
            Some(b'"') => Kind::String(self.string()?),
            _ => match self.take(start.find([' ', '\t', '\r', '\n', ',', ']', '}']).unwrap_or(start.len())) {
                "null" => Kind::Null,
                "true" | "false" => Kind::Bool,
                _ => Kind::Number,
            },
        };
        Ok(Item { text: &start[..start.len() - self.rest.len()], kind })
    }

    fn string(&mut self) -> Result<Cow<'a, str>, Unreadable> {
        let bytes = self.rest.as_bytes();
        let mut end = 1;
        while bytes[end] != b'"' {
            end += if bytes[end] == b'\\' { 2 } else { 1 };
        }
        let text = self.take(end + 1);
        if text.contains('\\') {
            serde_json::from_str(text).map(Cow::Owned).map_err(Unreadable::Syntax)
        } else {
            Ok(Cow::Borrowed(&text[1..end]))
        }
    }
}

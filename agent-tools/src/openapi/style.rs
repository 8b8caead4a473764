//! Writes a value in one of OpenAPI's styles, so that nothing in it can be read as the syntax around it.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::value::RawValue;

use super::Error;
use super::datum::{Datum, is_null, text};
use super::document::{Node, Version};

/// All but the unreserved characters of RFC 3986.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// Under `allowReserved`. Still escaped are `&`, `;`, `=`, `#`, `+` and `%`, which would end or change the value.
const ESCAPED_WITH_RESERVED: &AsciiSet = &ESCAPED
    .remove(b':')
    .remove(b'/')
    .remove(b'?')
    .remove(b'@')
    .remove(b'!')
    .remove(b'$')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',')
    .remove(b'[')
    .remove(b']');

pub(super) fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// `simple`, `form` and the delimited styles, which differ only in what stands between the items.
    Plain,
    Label,
    Matrix,
    Deep,
    /// The value as JSON text, for a parameter with `content`.
    Json,
}

#[derive(Clone, Copy)]
pub(super) struct Style {
    kind: Kind,
    separator: char,
    explode: bool,
    /// `None` in a header or a part, where nothing is percent-encoded.
    escaped: Option<&'static AsciiSet>,
}

impl Style {
    pub(super) const SIMPLE: Self =
        Self { kind: Kind::Plain, separator: ',', explode: false, escaped: Some(ESCAPED) };
    pub(super) const FORM: Self = Self { explode: true, ..Self::SIMPLE };
    pub(super) const JSON: Self = Self { kind: Kind::Json, ..Self::SIMPLE };

    /// Of a parameter, or of an `encoding`. `has_names` is whether its place holds pairs of a name and a value.
    pub(super) fn of(node: &Node<'_>, has_names: bool) -> Result<Self, Error> {
        let (keyword, default) = match node.version() {
            Version::V2 => ("collectionFormat", "csv"),
            _ => ("style", if has_names { "form" } else { "simple" }),
        };
        let mut style = match (node.text(keyword).unwrap_or(default), has_names) {
            ("form" | "multi", true) => Self::FORM,
            ("simple" | "csv" | "form" | "multi", _) => Self::SIMPLE,
            ("spaceDelimited" | "ssv", _) => Self { separator: ' ', ..Self::SIMPLE },
            ("pipeDelimited" | "pipes", _) => Self { separator: '|', ..Self::SIMPLE },
            ("tsv", _) => Self { separator: '\t', ..Self::SIMPLE },
            ("deepObject", true) => Self { kind: Kind::Deep, ..Self::FORM },
            ("label", false) => Self { kind: Kind::Label, ..Self::SIMPLE },
            ("matrix", false) => Self { kind: Kind::Matrix, ..Self::SIMPLE },
            (other, _) => return Err(node.fault(format!("{other:?} is no `{keyword}` for this place"))),
        };
        style.explode = node.value["explode"].as_bool().unwrap_or(style.explode);
        if has_names && node.value["allowReserved"] == true && node.text("in") != Some("cookie") {
            style.escaped = Some(ESCAPED_WITH_RESERVED);
        }
        Ok(style)
    }

    pub(super) fn unescaped(self) -> Self {
        Self { escaped: None, ..self }
    }

    /// Whether the keys of an object stand as names of their own, beside those of other parameters.
    pub(super) fn spreads(self, value: &RawValue) -> bool {
        self.kind == Kind::Plain && self.explode && value.get().starts_with('{')
    }

    /// For a path or a header.
    pub(super) fn text(self, name: &str, value: &RawValue) -> Result<String, String> {
        if self.kind == Kind::Matrix {
            let written = |(name, value): (String, String)| match value.is_empty() {
                true => format!(";{name}"),
                false => format!(";{name}={value}"),
            };
            return Ok(self.pairs(name, value)?.into_iter().map(written).collect());
        }
        let prefix = if self.kind == Kind::Label { "." } else { "" };
        let separator = if self.kind == Kind::Label && self.explode { '.' } else { self.separator };
        let written = match self.datum(value)? {
            Datum::Null => String::new(),
            Datum::Text(text) => self.escape(&text),
            Datum::Map(members) if self.explode => {
                let mut pairs = Vec::new();
                for (key, member) in members.iter().filter(|(_, member)| !is_null(member)) {
                    pairs.push(format!("{}={}", self.item(key)?, self.item(&text(member)?)?));
                }
                pairs.join(&separator.to_string())
            }
            datum => self.joined(datum, separator)?,
        };
        Ok(format!("{prefix}{written}"))
    }

    /// For a query, a cookie or a form. As in RFC 6570, `null` and an empty list or object give nothing.
    pub(super) fn pairs(self, name: &str, value: &RawValue) -> Result<Vec<(String, String)>, String> {
        let mut pairs = Vec::new();
        let mut add = |name: &str, value: &RawValue| {
            if !is_null(value) {
                pairs.push((self.escape_name(name), self.escape(&text(value)?)));
            }
            Ok::<_, String>(())
        };
        match self.datum(value)? {
            Datum::Null => {}
            _ if self.kind == Kind::Deep => self.add_nested(name, value, &mut pairs)?,
            Datum::Text(text) => pairs.push((self.escape_name(name), self.escape(&text))),
            Datum::List(items) if self.explode || items.is_empty() => {
                items.iter().try_for_each(|item| add(name, item))?;
            }
            Datum::Map(members) if self.explode || members.is_empty() => {
                members.iter().try_for_each(|(key, member)| add(key, member))?;
            }
            datum => pairs.push((self.escape_name(name), self.joined(datum, self.separator)?)),
        }
        Ok(pairs)
    }

    /// OpenAPI defines one level. Below that this writes `a[b][]` and `a[0][b]`, as Stripe and PHP read them.
    fn add_nested(
        self,
        name: &str,
        value: &RawValue,
        pairs: &mut Vec<(String, String)>,
    ) -> Result<(), String> {
        const LONGEST_NAME: usize = 1 << 10;
        // Each value repeats the keys above it, so long ones would multiply the size.
        if name.len() > LONGEST_NAME {
            return Err(format!("its keys add up to more than {LONGEST_NAME} bytes"));
        }
        match Datum::of(value)? {
            Datum::Null | Datum::Text(_) => pairs.push((self.escape_name(name), self.escape(&text(value)?))),
            Datum::List(items) => {
                let has_levels = items.iter().any(|item| item.get().starts_with(['[', '{']));
                for (at, item) in items.iter().enumerate() {
                    let index = if has_levels { at.to_string() } else { String::new() };
                    self.add_nested(&format!("{name}[{index}]"), item, pairs)?;
                }
            }
            Datum::Map(members) => {
                for (key, member) in members {
                    if key.contains(['[', ']']) {
                        return Err("a key cannot have a square bracket in it".into());
                    }
                    self.add_nested(&format!("{name}[{key}]"), member, pairs)?;
                }
            }
        }
        Ok(())
    }

    fn datum(self, value: &RawValue) -> Result<Datum<'_>, String> {
        if self.kind == Kind::Json { Ok(Datum::Text(value.get().to_owned())) } else { Datum::of(value) }
    }

    fn joined(self, datum: Datum<'_>, separator: char) -> Result<String, String> {
        let mut items = Vec::new();
        match datum {
            Datum::List(list) => {
                for item in list.into_iter().filter(|item| !is_null(item)) {
                    items.push(self.item(&text(item)?)?);
                }
            }
            Datum::Map(members) => {
                for (key, member) in members.iter().filter(|(_, member)| !is_null(member)) {
                    items.extend([self.item(key)?, self.item(&text(member)?)?]);
                }
            }
            Datum::Null | Datum::Text(_) => {}
        }
        let separator = separator.to_string();
        Ok(items.join(&if separator == "," { separator } else { self.escape(&separator) }))
    }

    /// One of several values that stand side by side. Only an escaped comma can be told from a separator.
    fn item(self, text: &str) -> Result<String, String> {
        match self.escaped {
            Some(_) if self.separator == ',' => Ok(self.escape(text).replace(',', "%2C")),
            _ if text.contains(self.separator) => {
                Err(format!("an item cannot have {:?} in it, since that separates the items", self.separator))
            }
            _ => Ok(self.escape(text)),
        }
    }

    fn escape(self, text: &str) -> String {
        self.escaped.map_or_else(|| text.to_owned(), |set| utf8_percent_encode(text, set).to_string())
    }

    fn escape_name(self, name: &str) -> String {
        if self.escaped.is_some() { escape(name) } else { name.to_owned() }
    }
}

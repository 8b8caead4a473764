//! An operation's parameters: where each goes, and who gives its value.

use std::collections::HashSet;
use std::sync::Arc;

use agent_core::{ToolContext, ToolError};
use indexmap::IndexMap;
use reqwest::header::HeaderName;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Error;
use super::body::is_json;
use super::document::{Node, Version};
use super::operation::Operation;
use super::schema::{Converter, JOINING, parts};
use super::style::Style;
use crate::support::http_client::RESERVED_HEADERS;

/// Headers that are no model's to set. With the last six, a `GET` could delete or reach another path.
const NOT_FOR_MODELS: [&str; 12] = [
    "accept",
    "accept-encoding",
    "authorization",
    "content-type",
    "cookie",
    "proxy-authorization",
    "x-forwarded-host",
    "x-rewrite-url",
    "x-original-url",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
];

/// Many servers take this parameter for the request's method.
pub(super) const METHOD_OVERRIDE: &str = "_method";

/// In the order in which they keep a name that they share.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Place {
    Path,
    Query,
    Header,
    Cookie,
    /// Version 2.0's `formData`.
    Form,
    /// Version 2.0's `body`.
    Body,
}

impl Place {
    const NAMES: [(&str, Self); 6] = [
        ("path", Self::Path),
        ("query", Self::Query),
        ("header", Self::Header),
        ("cookie", Self::Cookie),
        ("formData", Self::Form),
        ("body", Self::Body),
    ];

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, place)| *place)
    }

    pub(super) fn name(self) -> &'static str {
        Self::NAMES[self as usize].0
    }

    /// What tells a parameter from the others.
    pub(super) fn key(self, name: &str) -> (Self, String) {
        (self, if self == Self::Header { name.to_ascii_lowercase() } else { name.to_owned() })
    }
}

/// Makes the value of a parameter that the host has fixed.
pub(super) type HostValue = Arc<dyn Fn(&ToolContext) -> Result<Box<RawValue>, ToolError> + Send + Sync>;

pub(super) enum Source {
    /// The argument of this name.
    Model(String),
    Host(HostValue),
}

pub(super) struct Parameter {
    pub(super) name: String,
    pub(super) place: Place,
    pub(super) style: Style,
    pub(super) source: Source,
}

/// A parameter as the document has it.
pub(super) struct Declared<'a> {
    pub(super) name: &'a str,
    pub(super) place: Place,
    pub(super) node: Node<'a>,
}

/// Those of the operation, and those of its path that it does not replace.
pub(super) fn declared<'a>(operation: &Operation<'a>) -> Result<Vec<Declared<'a>>, Error> {
    let mut all = IndexMap::new();
    for level in operation.levels().rev() {
        for item in level.items("parameters")? {
            let node = item.resolved()?;
            let name = node.text("name").filter(|name| !name.is_empty());
            let name = name.ok_or_else(|| node.fault("a parameter needs a `name`"))?;
            let place = node.text("in").and_then(Place::named);
            let place = place.ok_or_else(|| node.fault("`in` must be path, query, header or cookie"))?;
            all.insert(place.key(name), Declared { name, place, node });
        }
    }
    Ok(all.into_values().collect())
}

/// The parameters in which the document's security schemes put a key.
pub(super) fn of_security_schemes(root: &Node<'_>) -> HashSet<(Place, String)> {
    let newer = root.get("components").and_then(|components| components.members("securitySchemes").ok());
    let schemes = newer.into_iter().chain(root.members("securityDefinitions").ok()).flatten();
    let keys =
        schemes.filter_map(|(_, scheme)| scheme.resolved().ok()).filter(|it| it.value["type"] == "apiKey");
    keys.filter_map(|key| Some(Place::named(key.text("in")?)?.key(key.text("name")?))).collect()
}

impl<'a> Declared<'a> {
    pub(super) fn is_required(&self) -> bool {
        self.place == Place::Path || self.node.value["required"] == true
    }

    pub(super) fn is_named(&self, name: &str) -> bool {
        self.name == name || self.place == Place::Header && self.name.eq_ignore_ascii_case(name)
    }

    pub(super) fn is_for_models(&self) -> bool {
        let (place, name) = self.place.key(self.name);
        match place {
            Place::Header => !NOT_FOR_MODELS.iter().chain(&RESERVED_HEADERS).any(|it| *it == name),
            _ => place != Place::Query || name != METHOD_OVERRIDE,
        }
    }

    /// Whether the API may be told to fetch it, so that even a read could carry data to a stranger.
    pub(super) fn is_address(&self) -> bool {
        let own = parts(&self.node.get("schema").unwrap_or_else(|| self.node.clone()), &JOINING);
        let items = own.iter().find_map(|part| part.get("items"));
        let all = items.map_or(own, |items| parts(&items, &JOINING));
        let stated = |keyword: &'static str| all.iter().filter_map(move |part| part.value.get(keyword));
        let has_format = stated("format").any(|format| ["uri", "url", "iri"].iter().any(|it| format == it));
        let name = self.name.to_ascii_lowercase();
        let name = name.trim_end_matches("[]").trim_end_matches('s');
        let is_text = |kind: &Value| {
            kind == "string" || kind.as_array().is_some_and(|it| it.contains(&"string".into()))
        };
        (has_format || name.ends_with("url") || name.ends_with("uri"))
            && stated("enum").chain(stated("const")).next().is_none()
            && (stated("type").next().is_none() || stated("type").any(is_text))
    }

    fn content(&self) -> Result<Option<(&'a str, Node<'a>)>, Error> {
        Ok(self.node.members("content")?.into_iter().next())
    }

    pub(super) fn given_by(&self, source: Source) -> Result<Parameter, Error> {
        let style = match self.content()? {
            Some((media_type, _)) if is_json(media_type) => Style::JSON,
            _ => Style::of(&self.node, !matches!(self.place, Place::Path | Place::Header))?,
        };
        if self.place == Place::Header && self.name.parse::<HeaderName>().is_err() {
            return Err(self.node.fault(format!("{:?} cannot be the name of a header", self.name)));
        }
        let style = if self.place == Place::Header { style.unescaped() } else { style };
        Ok(Parameter { name: self.name.to_owned(), place: self.place, style, source })
    }

    pub(super) fn schema(&self, converter: &mut Converter<'a, '_>) -> Result<Value, Error> {
        let stated =
            self.node.get("schema").or(self.content()?.and_then(|(_, content)| content.get("schema")));
        let schema = match stated {
            Some(schema) => converter.convert(&schema)?,
            // There a parameter is its own schema.
            None if self.node.version() == Version::V2 => converter.convert(&self.node)?,
            None => json!({ "type": "string" }),
        };
        let mut schema = described(schema, self.node.text("description"));
        if self.node.value["deprecated"] == true {
            schema["deprecated"] = true.into();
        }
        Ok(schema)
    }
}

/// The schema as an object, with this description in place of its own.
pub(super) fn described(schema: Value, description: Option<&str>) -> Value {
    let mut schema = match schema {
        Value::Bool(true) => json!({}),
        Value::Bool(false) => json!({ "not": {} }),
        schema => schema,
    };
    if let Some(text) = description.filter(|text| !text.trim().is_empty()) {
        schema["description"] = text.into();
    }
    schema
}

//! What an operation takes as its body, and the schema of the argument for it.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::Error;
use super::document::{Node, Version};
use super::operation::Operation;
use super::parameter::{Declared, Place, described};
use super::schema::{Converter, JOINING, parts};
use super::style::Style;

pub(super) const ARGUMENT: &str = "body";
pub(super) const BYTES: &str = "application/octet-stream";
const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";

/// In the order of preference, where an operation takes several.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Format {
    Json,
    Form,
    Multipart,
    Text,
    Binary,
}

pub(super) struct Body {
    pub(super) format: Format,
    pub(super) media_type: String,
    pub(super) is_required: bool,
    /// What the document says of the fields of a form.
    pub(super) fields: HashMap<String, Field>,
}

#[derive(Default)]
pub(super) struct Field {
    pub(super) style: Option<Style>,
    pub(super) media_type: Option<String>,
    pub(super) is_file: bool,
}

pub(super) struct Described {
    pub(super) body: Body,
    pub(super) schema: Value,
}

/// `declared` has those parameters that the model gives, among which version 2.0 has its body.
pub(super) fn describe<'a>(
    operation: &Operation<'a>,
    root: &Node<'a>,
    declared: &[&Declared<'a>],
    has_fixed_fields: bool,
    converter: &mut Converter<'a, '_>,
) -> Result<Option<Described>, Error> {
    let consumed = [&operation.node, root].into_iter().find_map(|level| level.value["consumes"].as_array());
    let consumed: Vec<&str> = consumed.into_iter().flatten().filter_map(Value::as_str).collect();
    let fields: Vec<_> = declared.iter().copied().filter(|it| it.place == Place::Form).collect();
    let (holder, offers) = if let Some(stated) = operation.node.get("requestBody") {
        let holder = stated.resolved()?;
        let offers = holder.members("content")?;
        (holder, offers)
    } else if let Some(parameter) = declared.iter().rfind(|it| it.place == Place::Body) {
        let media_types = if consumed.is_empty() { vec![JSON] } else { consumed };
        (parameter.node.clone(), media_types.into_iter().map(|it| (it, parameter.node.clone())).collect())
    } else if !fields.is_empty() || has_fixed_fields {
        return of_parameters(&fields, &consumed, converter).map(Some);
    } else {
        return Ok(None);
    };
    let offers =
        offers.into_iter().map(|(media_type, node)| (format_of(media_type, &node), media_type, node));
    let best = offers.min_by_key(|(format, media_type, _)| {
        // A schema that is offered for every kind of patch is an object, which a JSON Patch is not.
        (*format, essence(media_type) != JSON, media_type.contains("json-patch"))
    });
    let Some((format, media_type, content)) = best else { return Ok(None) };
    let is_required = holder.value["required"] == true;
    let mut body =
        Body { format, media_type: concrete(format, media_type), is_required, fields: HashMap::new() };
    let schema = body.schema(&content, converter)?;
    // A `GET` has a body only where it carries something, as a search does.
    let lists_keys = schema["properties"].as_object().is_some_and(|listed| !listed.is_empty());
    if operation.method.is_safe() && schema["additionalProperties"] == false && !lists_keys {
        return Ok(None);
    }
    let schema = described(schema, holder.text("description").filter(|_| format != Format::Text));
    Ok(Some(Described { body, schema }))
}

fn of_parameters<'a>(
    declared: &[&Declared<'a>],
    consumed: &[&str],
    converter: &mut Converter<'a, '_>,
) -> Result<Described, Error> {
    let mut fields = HashMap::new();
    let mut properties = Map::new();
    for parameter in declared {
        let file = as_files(&parameter.node, false);
        let style = file.is_none().then(|| Style::of(&parameter.node, true)).transpose()?;
        fields.insert(parameter.name.to_owned(), Field { style, media_type: None, is_file: file.is_some() });
        properties.insert(parameter.name.to_owned(), file.map_or_else(|| parameter.schema(converter), Ok)?);
    }
    let takes = |media_type| consumed.iter().any(|it| essence(it) == media_type);
    let (format, media_type) = match fields.values().any(|it| it.is_file) || takes(MULTIPART) && !takes(FORM)
    {
        true => (Format::Multipart, MULTIPART),
        false => (Format::Form, FORM),
    };
    let required: Vec<&str> = declared.iter().filter(|it| it.is_required()).map(|it| it.name).collect();
    Ok(Described {
        body: Body { format, media_type: media_type.into(), is_required: !required.is_empty(), fields },
        schema: json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false }),
    })
}

impl Body {
    fn schema<'a>(&mut self, content: &Node<'a>, converter: &mut Converter<'a, '_>) -> Result<Value, Error> {
        let stated = content.get("schema");
        match (self.format, stated) {
            (Format::Binary, _) => Ok(file_schema(&format!("The content, as {}.", self.media_type), false)),
            (Format::Text, stated) => {
                let stated = stated.map(|schema| schema.resolved()).transpose()?;
                let own = stated.filter(|schema| schema.value["type"] == "string" && !is_file(schema, false));
                let mut schema =
                    own.map_or(Ok(json!({ "type": "string" })), |own| converter.convert(&own))?;
                let details = schema["description"].as_str().unwrap_or_default();
                schema["description"] = format!("Text, as {}. {details}", self.media_type).trim_end().into();
                Ok(schema)
            }
            (Format::Json, None) => Ok(json!({})),
            (Format::Json, Some(stated)) => converter.convert(&stated),
            (_, None) => Ok(json!({ "type": "object" })),
            (_, Some(stated)) => {
                for (name, encoding) in content.members("encoding")? {
                    let has_style =
                        ["style", "explode", "allowReserved"].iter().any(|it| encoding.get(it).is_some());
                    let style = has_style.then(|| Style::of(&encoding, true)).transpose()?;
                    let media_type = encoding.text("contentType").and_then(|list| list.split(',').next());
                    let media_type = media_type.filter(|it| !it.contains('*')).map(|it| it.trim().to_owned());
                    self.fields.insert(name.to_owned(), Field { style, media_type, is_file: false });
                }
                match self.format {
                    Format::Multipart => self.with_files(&stated, converter, &mut 64),
                    _ => converter.convert(&stated),
                }
            }
        }
    }

    /// Writes out the schemas that describe the form itself, since a JSON body may share them and has no files.
    fn with_files<'a>(
        &mut self,
        node: &Node<'a>,
        converter: &mut Converter<'a, '_>,
        parts_left: &mut usize,
    ) -> Result<Value, Error> {
        *parts_left =
            parts_left.checked_sub(1).ok_or_else(|| node.fault("the form joins too many schemas"))?;
        let has_files = |part: &Node<'a>| {
            part.members("properties").unwrap_or_default().iter().any(|(_, it)| as_files(it, true).is_some())
        };
        if !parts(node, &JOINING).iter().any(has_files) {
            return converter.convert(node);
        }
        let node = node.resolved()?;
        let mut schema = converter.convert(&node)?;
        // A form is never `null`.
        if node.value["nullable"] == true
            && schema.get("type").is_none()
            && schema["anyOf"][1]["type"] == "null"
        {
            schema = schema["anyOf"][0].take();
        }
        for (name, property) in node.members("properties")? {
            let slot = schema.get_mut("properties").and_then(|listed| listed.get_mut(name));
            if let (Some(slot), Some(file)) = (slot, as_files(&property, true)) {
                *slot = file;
                self.fields.entry(name.to_owned()).or_default().is_file = true;
            }
        }
        for (keyword, converted) in JOINING.into_iter().zip(["allOf", "anyOf", "anyOf"]) {
            for (at, part) in node.items(keyword)?.iter().enumerate() {
                if let Some(slot) = schema.get_mut(converted).and_then(|listed| listed.get_mut(at)) {
                    *slot = self.with_files(part, converter, parts_left)?;
                }
            }
        }
        Ok(schema)
    }
}

/// The schema for a model, if `node` is a file or a list of them.
fn as_files(node: &Node<'_>, may_be_untyped: bool) -> Option<Value> {
    let parts = parts(node, &JOINING);
    let description = parts.iter().find_map(|part| part.text("description")).unwrap_or("A file.");
    if is_file(node, may_be_untyped) {
        return Some(file_schema(description, true));
    }
    let items = parts.iter().find_map(|part| part.get("items"))?;
    let list =
        || json!({ "type": "array", "description": description, "items": file_schema("A file.", true) });
    is_file(&items, may_be_untyped).then(list)
}

/// Version 3.1 says that a part is binary by giving it no type.
fn is_file(node: &Node<'_>, may_be_untyped: bool) -> bool {
    let is_bare = |part: &Node<'_>| {
        part.value.as_object().is_some_and(|it| it.keys().all(|key| key == "description" || key == "title"))
    };
    let is_binary = |part: &Node<'_>| {
        let schema = part.value;
        let is_raw = schema.get("contentEncoding").is_none()
            && part.text("contentMediaType").is_some_and(|it| !is_json(it));
        schema["type"] == "file" || schema["type"] != "array" && schema["format"] == "binary" || is_raw
    };
    may_be_untyped && node.version() == Version::V3_1 && is_bare(node)
        || parts(node, &JOINING).iter().any(is_binary)
}

fn file_schema(description: &str, has_name: bool) -> Value {
    let mut schema = json!({
        "type": "object",
        "description": description,
        "properties": {
            "text": { "type": "string", "description": "The content, if it is text. Give this or `base64`." },
            "base64": { "type": "string", "description": "The content in Base64, if it is not text." },
            "media_type": { "type": "string", "description": "Such as image/png." },
        },
    });
    if has_name {
        schema["properties"]["filename"] = json!({ "type": "string" });
    }
    schema
}

fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

pub(super) fn is_json(media_type: &str) -> bool {
    let essence = essence(media_type);
    let is_aws = essence.starts_with("application/x-amz-json");
    essence.ends_with("/json") || essence.ends_with("+json") || essence.ends_with("/x-json") || is_aws
}

fn format_of(media_type: &str, content: &Node<'_>) -> Format {
    let schema = content.get("schema");
    let is_binary = schema.as_ref().is_some_and(|schema| is_file(schema, false));
    let kind =
        schema.as_ref().and_then(|schema| parts(schema, &["allOf"]).iter().find_map(|it| it.text("type")));
    let is_structured = schema.is_some() && !is_binary && kind != Some("string");
    let essence = essence(media_type);
    let is_text = ["xml", "yaml", "ndjson", "jsonl", "json-seq", "graphql", "jwt", "sql", "javascript"];
    match essence.as_str() {
        _ if is_json(media_type) && !is_binary => Format::Json,
        FORM if is_structured || schema.is_none() => Format::Form,
        MULTIPART | "multipart/*" if is_structured || schema.is_none() => Format::Multipart,
        "*/*" | "application/*" if is_structured => Format::Json,
        _ if essence.starts_with("text/") || is_text.iter().any(|end| essence.ends_with(end)) => Format::Text,
        FORM | "*/*" if kind == Some("string") && !is_binary => Format::Text,
        _ => Format::Binary,
    }
}

/// A range such as `image/*` cannot be sent, and text is always sent as UTF-8.
fn concrete(format: Format, media_type: &str) -> String {
    let parsed = media_type.parse::<mime::Mime>().ok().filter(|_| !media_type.contains('*'));
    let charset = parsed.as_ref().and_then(|parsed| parsed.get_param(mime::CHARSET));
    if format != Format::Binary && charset.is_some_and(|charset| charset != mime::UTF_8) {
        return format!("{}; charset=utf-8", essence(media_type));
    }
    let stand_in = match format {
        _ if parsed.is_some() => media_type,
        Format::Json => JSON,
        Format::Form => FORM,
        Format::Text => "text/plain",
        Format::Multipart | Format::Binary => BYTES,
    };
    stand_in.to_owned()
}

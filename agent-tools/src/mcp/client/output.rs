//! Reads the result of a remote call.

use std::collections::HashSet;

use agent_core::ToolError;
use agent_core::message::Media;
use agent_core::tool::{ToolErrorKind, ToolOutput};
use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::secrets::Secrets;
use crate::mcp::wire::sealing::unseal;

/// `is_wrapped` says that the structured content is `{"result": ..}` around the real value.
pub(super) fn read(mut result: Value, is_wrapped: bool, secrets: &Secrets) -> Result<ToolOutput, ToolError> {
    let malformed = || ToolError::failed("The MCP server's answer is not the result of a tool.");
    let members = result.as_object_mut().ok_or_else(malformed)?;
    let mut structured = members.remove("structuredContent").filter(|value| !value.is_null());
    let sealed = structured.as_mut().and_then(Value::as_object_mut).and_then(unseal);
    structured.take_if(|_| sealed.is_some());
    let blocks = match members.remove("content") {
        Some(Value::Array(blocks)) => blocks,
        None | Some(Value::Null)
            if members.keys().all(|key| ["_meta", "isError", "resultType"].contains(&&**key)) =>
        {
            Vec::new()
        }
        _ => return Err(malformed()),
    };
    let mut texts = Vec::new();
    let mut media = Vec::new();
    for block in &blocks {
        match part(block) {
            Some(Part::Text(text)) => texts.push(text),
            Some(Part::Media(it)) => media.push(it),
            None => texts.push(format!("[content of type {} that could not be read]", block["type"])),
        }
    }
    if result["isError"] == true {
        texts.extend(structured.filter(|_| texts.is_empty()).map(|value| value.to_string()));
        texts.extend(sealed.filter(|_| texts.is_empty()));
        return Err(failure(secrets.hidden_in(&texts.join("\n"))));
    }
    if let Some(json) = sealed {
        return Ok(media.into_iter().fold(large(texts, &json, is_wrapped)?, ToolOutput::with_media));
    }
    if let ([text], Some(Value::String(_))) = (&texts[..], structured.as_ref().and_then(|it| it.get("…"))) {
        // One of our own servers cut it, and the text has the markers where they belong.
        structured = text.parse().ok();
    } else if let Some(inner) = structured.as_mut().filter(|_| is_wrapped).and_then(|it| it.get_mut("result"))
    {
        structured = Some(inner.take());
    }
    let output = match structured {
        Some(value) if only_repeat(&texts, &value) => ToolOutput::json(&value)?,
        value => ToolOutput::text(
            texts.into_iter().chain(value.map(|it| it.to_string())).collect::<Vec<_>>().join("\n"),
        ),
    };
    Ok(media.into_iter().fold(output, ToolOutput::with_media))
}

#[derive(Deserialize)]
struct Wrapper<'a> {
    #[serde(borrow)]
    result: &'a RawValue,
}

/// For structured content with so many values that it is never parsed into a tree.
fn large(mut texts: Vec<String>, json: &str, is_wrapped: bool) -> Result<ToolOutput, ToolError> {
    let inner = serde_json::from_str::<Wrapper<'_>>(json).ok().filter(|_| is_wrapped).map(|it| it.result);
    let value: &RawValue =
        inner.map_or_else(|| serde_json::from_str(json), Ok).map_err(ToolError::internal)?;
    let is_same = |a: &str, b: &str| {
        a.split_whitespace().flat_map(str::bytes).eq(b.split_whitespace().flat_map(str::bytes))
    };
    texts.retain(|text| !is_same(text, json) && !is_same(text, value.get()));
    if texts.is_empty() {
        return ToolOutput::json(value);
    }
    Ok(ToolOutput::text(format!("{}\n{value}", texts.join("\n"))))
}

/// Whether the texts are just `value` written out for older clients, whole or an item at a time.
fn only_repeat(texts: &[String], value: &Value) -> bool {
    let inside = value
        .as_array()
        .into_iter()
        .flatten()
        .chain(value.as_object().into_iter().flat_map(|it| it.values()));
    let wrapped = json!({ "result": value });
    let known: HashSet<&Value> = inside.chain([value, &wrapped]).collect();
    texts.iter().all(|text| {
        known.contains(&Value::from(&**text))
            || serde_json::from_str(text).is_ok_and(|it: Value| known.contains(&it))
    })
}

enum Part {
    Text(String),
    Media(Media),
}

fn part(block: &Value) -> Option<Part> {
    let decoded = |holder: &Value, key: &str| {
        let bytes =
            BASE64_STANDARD_NO_PAD.decode(holder[key].as_str()?.replace(['\r', '\n', '='], "")).ok()?;
        Some(Media::new(holder["mimeType"].as_str().unwrap_or("application/octet-stream"), bytes))
    };
    let resource = &block["resource"];
    Some(match (block["type"].as_str()?, resource["text"].as_str()) {
        ("text", _) => Part::Text(block["text"].as_str()?.to_owned()),
        ("image" | "audio", _) => Part::Media(decoded(block, "data")?),
        ("resource", Some(text)) => Part::Text(format!("[{}]\n{text}", resource["uri"].as_str()?)),
        ("resource", None) => {
            Part::Media(decoded(resource, "blob")?.with_name(resource["uri"].as_str()?.rsplit('/').next()?))
        }
        ("resource_link", _) => {
            let words: Vec<_> =
                ["name", "uri", "description"].iter().filter_map(|key| block[key].as_str()).collect();
            Part::Text(format!("[link: {}]", words.join(", ")))
        }
        _ => return None,
    })
}

/// What this crate's own server writes.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Told {
    error: String,
    kind: ToolErrorKind,
    #[serde(default)]
    retryable: bool,
}

fn failure(text: String) -> ToolError {
    let told = serde_json::from_str::<Told>(&text);
    let plain = ToolError::failed(if text.is_empty() {
        "The tool failed, and did not say why.".into()
    } else {
        text
    });
    let Ok(Told { error, kind, retryable }) = told else { return plain };
    let same =
        json!({ "kind": kind, "message": error, "retryable": retryable, "reference": plain.reference() });
    serde_json::from_value(same).unwrap_or(plain)
}

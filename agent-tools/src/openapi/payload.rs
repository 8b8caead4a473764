//! Turns the `body` argument into the bytes of a request.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures_util::TryStreamExt;
use reqwest::multipart::{Form, Part};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::body::{BYTES, Body, Field, Format, is_json};
use super::datum::{Datum, Members, is_null, text};
use super::request::is_same_name;
use super::style::{Style, escape};

/// A field of a form that the host has fixed.
pub(super) type Fixed<'a> = (&'a str, Style, Box<RawValue>);

#[derive(Deserialize)]
struct File {
    text: Option<String>,
    base64: Option<String>,
    filename: Option<String>,
    media_type: Option<String>,
}

impl File {
    fn read(value: &RawValue) -> Result<(Vec<u8>, Self), String> {
        let mut file: Self = serde_json::from_str(value.get()).map_err(|_| "expected a file")?;
        let bytes = match (file.text.take(), file.base64.take()) {
            (Some(text), None) => text.into_bytes(),
            (None, Some(encoded)) => {
                let encoded: String = encoded.split_ascii_whitespace().collect();
                STANDARD.decode(encoded).map_err(|error| format!("`base64` is not Base64 ({error})"))?
            }
            _ => return Err("give either `text` or `base64`".into()),
        };
        if file.media_type.as_ref().is_some_and(|it| has_controls(it) || it.parse::<mime::Mime>().is_err()) {
            return Err("`media_type` is not a media type, as image/png is".into());
        }
        if file.filename.as_deref().is_some_and(has_controls) {
            return Err("`filename` cannot have a line break or another control character".into());
        }
        Ok((bytes, file))
    }
}

fn has_controls(text: &str) -> bool {
    text.contains(char::is_control)
}

impl Body {
    /// The media type and the bytes.
    pub(super) async fn encode(
        &self,
        value: &RawValue,
        fixed: &[Fixed<'_>],
    ) -> Result<(String, Vec<u8>), String> {
        let media_type = self.media_type.clone();
        match self.format {
            Format::Json => Ok((media_type, value.get().into())),
            Format::Text => Ok((media_type, text(value)?.into())),
            Format::Binary => {
                let (bytes, file) = File::read(value)?;
                // A type that the document names is not the model's to change.
                Ok((file.media_type.filter(|_| media_type == BYTES).unwrap_or(media_type), bytes))
            }
            Format::Form => Ok((media_type, self.form(&members(value)?, fixed)?.into())),
            Format::Multipart => {
                let form = self.multipart(&members(value)?, fixed)?;
                let media_type = format!("multipart/form-data; boundary={}", form.boundary());
                // As bytes, so that a redirect or a retry can send them again.
                let chunks: Vec<_> =
                    form.into_stream().try_collect().await.map_err(|error| error.to_string())?;
                Ok((media_type, chunks.concat()))
            }
        }
    }

    fn form(&self, members: &Members<'_>, fixed: &[Fixed<'_>]) -> Result<String, String> {
        let mut pairs = Vec::new();
        for (name, value) in members {
            let field = self.fields.get(name);
            let is_json = field.and_then(|it| it.media_type.as_deref()).is_some_and(is_json);
            let style = match field.and_then(|it| it.style) {
                Some(style) => style,
                None if is_json || value.get().starts_with('{') => Style::JSON,
                None => Style::FORM,
            };
            match is_null(value) {
                // Only a nullable field gets here with it, and a form can say no more than that it is empty.
                true => pairs.push((escape(name), String::new())),
                false => pairs.extend(styled(style, name, value, members)?),
            }
        }
        for (name, style, value) in fixed {
            pairs.extend(style.pairs(name, value)?);
        }
        Ok(pairs.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("&"))
    }

    fn multipart(&self, members: &Members<'_>, fixed: &[Fixed<'_>]) -> Result<Form, String> {
        let as_part = |(name, value): (String, String)| (name, Part::text(value));
        let plain = Field::default();
        let mut parts = Vec::new();
        for (name, value) in members {
            let field = self.fields.get(name).unwrap_or(&plain);
            let is_json = field.media_type.as_deref().is_some_and(is_json);
            let items = match (field.style.filter(|_| !field.is_file), Datum::of(value)?) {
                (Some(style), _) => {
                    parts.extend(styled(style.unescaped(), name, value, members)?.into_iter().map(as_part));
                    continue;
                }
                (None, Datum::List(items)) if field.is_file || !is_json => items,
                (None, _) => vec![*value],
            };
            for item in items {
                parts.push((
                    name.clone(),
                    part(name, field, item).map_err(|fault| format!("{name}: {fault}"))?,
                ));
            }
        }
        for (name, style, value) in fixed {
            parts.extend(style.unescaped().pairs(name, value)?.into_iter().map(as_part));
        }
        // Few servers read an encoded name, so one that would need encoding is refused.
        let form = Form::new().percent_encode_noop();
        parts.into_iter().try_fold(form, |form, (name, part)| {
            match has_controls(&name) || name.contains(['"', '\\']) {
                true => {
                    Err("the name of a field cannot have a quote, a backslash or a control character".into())
                }
                false => Ok(form.part(name, part)),
            }
        })
    }
}

fn members(value: &RawValue) -> Result<Members<'_>, String> {
    match Datum::of(value)? {
        Datum::Map(members) => Ok(members),
        _ => Err("expected an object with the fields of the form".into()),
    }
}

/// The keys of an object that is spread out must not pass for the fields beside it.
fn styled(
    style: Style,
    name: &str,
    value: &RawValue,
    beside: &Members<'_>,
) -> Result<Vec<(String, String)>, String> {
    if style.spreads(value) {
        let keys = members(value)?;
        if let Some(key) = keys.keys().find(|key| !is_same_name(key, name) && beside.contains_key(*key)) {
            return Err(format!("{name}: the key {key:?} is another field's name"));
        }
    }
    style.pairs(name, value).map_err(|fault| format!("{name}: {fault}"))
}

fn part(name: &str, field: &Field, value: &RawValue) -> Result<Part, String> {
    let stated = field.media_type.as_deref();
    let (part, media_type) = if field.is_file {
        let (bytes, file) = File::read(value)?;
        // Without a name, servers take a part for a plain field.
        let part = Part::bytes(bytes).file_name(file.filename.unwrap_or_else(|| name.to_owned()));
        (part, file.media_type.unwrap_or_else(|| stated.unwrap_or(BYTES).to_owned()))
    } else if value.get().starts_with(['{', '[']) {
        (
            Part::text(value.get().to_owned()),
            stated.filter(|it| is_json(it)).unwrap_or("application/json").to_owned(),
        )
    } else if let Some(stated) = stated {
        (Part::text(text(value)?), stated.to_owned())
    } else {
        return Ok(Part::text(text(value)?));
    };
    part.mime_str(&media_type).map_err(|_| format!("{media_type:?} is not a media type"))
}

//! Makes the request of one call. Each argument stays in its own place.

use std::collections::HashMap;

use agent_core::{ToolContext, ToolError};
use percent_encoding::percent_decode_str;
use reqwest::header::{ACCEPT, CONTENT_LENGTH, CONTENT_TYPE, COOKIE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Url};
use serde_json::value::RawValue;

use super::body::{ARGUMENT, Body};
use super::datum::{Members, is_null, refusal};
use super::parameter::{METHOD_OVERRIDE, Parameter, Place, Source};
use super::payload::Fixed;
use super::template::Template;
use crate::support::http_client::Request;

/// All that is needed of the document to call one operation.
pub(super) struct Endpoint {
    pub(super) method: Method,
    pub(super) server: Url,
    pub(super) template: Template,
    pub(super) parameters: Vec<Parameter>,
    pub(super) body: Option<Body>,
    pub(super) accept: HeaderValue,
    /// The headers that the document lists for a reply, in lower case.
    pub(super) reply_headers: Vec<String>,
}

#[derive(Default)]
struct Written<'a> {
    path: HashMap<&'a str, String>,
    query: Vec<String>,
    cookies: Vec<String>,
    headers: HeaderMap,
    fields: Vec<Fixed<'a>>,
    /// The keys of objects that were spread out in the query, each with its parameter.
    spread: Vec<(&'a Parameter, String)>,
}

impl Endpoint {
    /// `own_headers` are those that the host sends with every request.
    pub(super) async fn request(
        &self,
        arguments: &str,
        own_headers: &HeaderMap,
        ctx: &ToolContext,
    ) -> Result<Request, ToolError> {
        let arguments: Members<'_> = serde_json::from_str(arguments).map_err(ToolError::internal)?;
        let mut written = Written::default();
        written.headers.insert(ACCEPT, self.accept.clone());
        for parameter in &self.parameters {
            let value = match &parameter.source {
                Source::Model(argument) => arguments.get(argument).map(|value| (*value).to_owned()),
                Source::Host(make) => Some(make(ctx)?),
            };
            if let Some(value) = value.filter(|value| !is_null(value)) {
                written.add(parameter, value).map_err(|fault| parameter.refusal(&fault))?;
            }
        }
        let url = self.url(&mut written)?;
        let Written { mut headers, cookies, fields, .. } = written;
        if !cookies.is_empty() {
            headers.insert(COOKIE, cookies.join("; ").parse().map_err(ToolError::internal)?);
        }
        let no_fields: &RawValue = serde_json::from_str("{}").map_err(ToolError::internal)?;
        let is_required = self.body.as_ref().is_some_and(|body| body.is_required);
        let given = arguments.get(ARGUMENT).copied().filter(|value| is_required || !is_null(value));
        let value = given.or((!fields.is_empty()).then_some(no_fields));
        let mut body = None;
        if let Some((described, value)) = self.body.as_ref().zip(value) {
            let (media_type, bytes) =
                described.encode(value, &fields).await.map_err(|it| refusal(ARGUMENT, &it))?;
            headers.entry(CONTENT_TYPE).or_insert(media_type.parse().map_err(ToolError::internal)?);
            body = Some(bytes);
        }
        // Some servers refuse such a request unless it says that it is empty.
        if body.as_ref().is_none_or(Vec::is_empty)
            && matches!(self.method, Method::POST | Method::PUT | Method::PATCH)
        {
            headers.insert(CONTENT_LENGTH, 0.into());
        }
        headers.extend(own_headers.clone());
        Ok(Request { method: self.method.clone(), url, headers, body, is_operation: true })
    }

    fn url(&self, written: &mut Written<'_>) -> Result<Url, ToolError> {
        let filled = self.template.fill(|name| written.path.get(name).map_or("", String::as_str));
        let (path, mut query) = filled.map_err(|name| {
            let fault = "a part of a path cannot be empty, `.` or `..`, or have those between slashes";
            let parameter = self.parameters.iter().find(|it| it.place == Place::Path && it.name == name);
            parameter.map_or_else(|| refusal(name, fault), |parameter| parameter.refusal(fault))
        })?;
        query.splice(..0, self.server.query().map(str::to_owned));
        let preset =
            query.iter().flat_map(|pairs| pairs.split('&')).filter_map(|pair| pair.split('=').next());
        let preset: Vec<&str> = preset.collect();
        for (owner, key) in &written.spread {
            let others = self.parameters.iter().filter(|it| it.place == owner.place && it.name != owner.name);
            let mut taken =
                others.map(|it| it.name.as_str()).chain(preset.iter().copied()).chain([METHOD_OVERRIDE]);
            if taken.any(|name| is_same_name(key, name)) {
                return Err(owner.refusal(&format!("the key {key:?} is another parameter's name")));
            }
        }
        query.append(&mut written.query);
        let mut url = self.server.clone();
        url.set_path(&format!("{}{path}", self.server.path().trim_end_matches('/')));
        url.set_query((!query.is_empty()).then(|| query.join("&")).as_deref());
        Ok(url)
    }
}

/// Whether some server would read the two as one parameter. Some ignore letter case, some read `a[]` as `a`, and PHP
/// reads a dot or a space as `_`.
pub(super) fn is_same_name(one: &str, other: &str) -> bool {
    let folded = |name: &str| name.trim_start_matches([' ', '[']).to_lowercase().replace(['.', ' '], "_");
    let is_within = |inner: &str, outer: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['[', ']']))
    };
    let one = folded(one);
    let other = folded(other);
    is_within(&one, &other) || is_within(&other, &one)
}

impl<'a> Written<'a> {
    fn add(&mut self, parameter: &'a Parameter, value: Box<RawValue>) -> Result<(), String> {
        let Parameter { name, place, style, .. } = parameter;
        match place {
            Place::Path => drop(self.path.insert(name, style.text(name, &value)?)),
            Place::Header => {
                let name: HeaderName = name.parse().map_err(|_| "it is not the name of a header")?;
                let text = style.text(name.as_str(), &value)?;
                let value =
                    text.parse().map_err(|_| "it cannot have a line break or another control character")?;
                self.headers.insert(name, value);
            }
            Place::Query | Place::Cookie => {
                let pairs = style.pairs(name, &value)?;
                if style.spreads(&value) {
                    let keys =
                        pairs.iter().map(|(key, _)| percent_decode_str(key).decode_utf8_lossy().into_owned());
                    self.spread.extend(keys.map(|key| (parameter, key)));
                }
                let list = if *place == Place::Query { &mut self.query } else { &mut self.cookies };
                list.extend(pairs.into_iter().map(|(name, value)| format!("{name}={value}")));
            }
            Place::Form | Place::Body => self.fields.push((name, *style, value)),
        }
        Ok(())
    }
}

impl Parameter {
    /// A model can do nothing about a value that it has not given, and is told nothing of it.
    fn refusal(&self, fault: &str) -> ToolError {
        match &self.source {
            Source::Model(argument) => refusal(argument, fault),
            Source::Host(_) => ToolError::internal(format!("the host's value for `{}`: {fault}", self.name)),
        }
    }
}

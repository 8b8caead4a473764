//! What a model sends to the web tools, and what it gets back.

use std::collections::BTreeMap;

use agent_core::ToolError;
use reqwest::header::{HeaderMap, HeaderName};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::support::http_client::RESERVED_HEADERS;

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
#[non_exhaustive]
pub enum Method {
    #[default]
    Get,
    Head,
    Post,
    Put,
    Patch,
    Delete,
    Options,
}

impl Method {
    pub(super) fn on_the_wire(self) -> reqwest::Method {
        match self {
            Self::Get => reqwest::Method::GET,
            Self::Head => reqwest::Method::HEAD,
            Self::Post => reqwest::Method::POST,
            Self::Put => reqwest::Method::PUT,
            Self::Patch => reqwest::Method::PATCH,
            Self::Delete => reqwest::Method::DELETE,
            Self::Options => reqwest::Method::OPTIONS,
        }
    }
}

/// A server's answer.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[non_exhaustive]
pub struct Response {
    /// The HTTP status code.
    pub status: u16,
    /// After any redirects.
    pub url: String,
    /// With their names in lower case.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// Why the body is not whole.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<String>,
    /// Why the body could not be shown as it is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// As text.
    pub body: String,
}

pub(super) fn header_map(headers: &BTreeMap<String, String>) -> Result<HeaderMap, ToolError> {
    let checked = headers.iter().map(|(name, value)| {
        let allowed =
            name.parse::<HeaderName>().ok().filter(|name| !RESERVED_HEADERS.contains(&name.as_str()));
        let header = allowed.zip(value.parse().ok());
        header.ok_or_else(|| ToolError::invalid_input(format!("The header {name:?} cannot be set to that.")))
    });
    checked.collect()
}

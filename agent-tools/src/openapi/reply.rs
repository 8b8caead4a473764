//! What a model reads of a server's answer. It is never held to the document's schema, which servers often break.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use agent_core::message::Media;
use agent_core::{ToolError, ToolOutput};
use reqwest::Method;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER, SET_COOKIE};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::body::{BYTES, is_json};
use super::request::Endpoint;
use crate::support::http_client::{Credentials, Received, Text};

/// Those that lead to the next page, to what was made, or to a conditional write.
const ALWAYS_SHOWN: [&str; 5] = ["content-range", "etag", "link", "location", "x-total-count"];
const LONGEST_QUOTE: usize = 2000;

#[derive(Serialize)]
struct Reply {
    status: u16,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<Content>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Content {
    Json(Box<RawValue>),
    Text(String),
    File(Media),
}

impl Endpoint {
    pub(super) fn outcome(
        &self,
        received: Received,
        credentials: &Credentials,
    ) -> Result<ToolOutput, ToolError> {
        let Text { text, is_binary, mut note, .. } = received.text();
        let media_type = received.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        // Some servers send JSON under another type, or under none.
        let may_be_json = media_type.is_some_and(is_json) || text.trim_start().starts_with(['{', '[']);
        let json = (may_be_json && received.cut.is_none()).then(|| plain_json(&text)).flatten();
        let is_json = json.is_some();
        let text = credentials.hidden_in(json.unwrap_or(text));
        if !matches!(received.status, 200..=299 | 304) {
            return Err(self.error(&received, &text));
        }
        let is_bytes = is_binary
            || note.is_some() && media_type.is_none_or(|it| it.starts_with("application/") && !is_json);
        let body = if received.body.is_empty() {
            note = None;
            None
        } else if is_bytes {
            let bytes_as_text = String::from_utf8_lossy(&received.body);
            let has_secret = credentials.hidden_in(&*bytes_as_text) != bytes_as_text;
            note = has_secret.then(|| "The body is a file with a credential in it, and is withheld.".into());
            let essence = media_type.and_then(|it| it.split(';').next()).unwrap_or(BYTES);
            let file =
                || Content::File(Media::new(credentials.hidden_in(essence.trim()), received.body.as_slice()));
            (!has_secret && received.cut.is_none()).then(file)
        } else {
            // Hiding a secret that was a number leaves no JSON.
            let json = is_json.then(|| RawValue::from_string(text.clone()).ok()).flatten();
            Some(json.map_or(Content::Text(text), Content::Json))
        };
        let cut = received.cut.as_ref().map(|why| format!("The body was cut, because {why}."));
        let headers = self.shown_headers(&received, credentials);
        ToolOutput::json(&Reply { status: received.status, headers, note: cut.or(note), body })
    }

    fn shown_headers(&self, received: &Received, credentials: &Credentials) -> BTreeMap<String, String> {
        let is_shown = |name: &str| {
            matches!(self.method, Method::HEAD | Method::OPTIONS)
                || ALWAYS_SHOWN.contains(&name)
                || self.reply_headers.iter().any(|listed| listed == name)
        };
        // A cookie may be a session that the host's credential opened.
        let names = received.headers.keys().filter(|&name| name != SET_COOKIE && is_shown(name.as_str()));
        names.map(|name| (name.to_string(), credentials.hidden_in(received.header_text(name)))).collect()
    }

    fn error(&self, received: &Received, text: &str) -> ToolError {
        let status = received.status;
        let quote = &text[..text.floor_char_boundary(LONGEST_QUOTE)];
        let mut message = match quote.trim() {
            "" => format!("The server answered {status}."),
            quote => format!(
                "The server answered {status}: {quote}{}",
                if text.len() > LONGEST_QUOTE { "…" } else { "" }
            ),
        };
        let wait = asked_wait(received);
        if let Some(wait) = wait {
            message +=
                &format!("\nIt asks for a wait of {:.0} s before another try.", wait.as_secs_f64().ceil());
        }
        let error = match status {
            403 if wait.is_some() => ToolError::not_available(message),
            401..=403 | 407 | 451 => ToolError::forbidden(message),
            404 | 410 => ToolError::not_found(message),
            409 | 412 | 423 | 428 => ToolError::conflict(message),
            408 => ToolError::timeout(message),
            425 | 429 | 503 => ToolError::not_available(message),
            400 | 411 | 413..=416 | 422 | 431 => ToolError::invalid_input(message),
            // A gateway cannot say whether the server behind it has done the work.
            502 | 504 if !self.method.is_safe() => {
                ToolError::interrupted(message + "\nThe request may have taken effect.")
                    .with_retryable(self.is_repeatable())
            }
            502 => ToolError::not_available(message),
            504 => ToolError::timeout(message),
            _ => ToolError::failed(message),
        };
        // The catalog would come back sooner than the server has asked.
        if wait.is_some() && self.is_repeatable() { error.with_retryable(false) } else { error }
    }

    pub(super) fn is_repeatable(&self) -> bool {
        self.method.is_safe() || self.method == Method::PUT
    }
}

/// How long a server that has turned the request away wants to be left alone. GitHub says so with a 403.
pub(super) fn asked_wait(received: &Received) -> Option<Duration> {
    let asked = received
        .headers
        .get(RETRY_AFTER)
        .filter(|_| matches!(received.status, 403 | 408 | 425 | 429 | 502..=504))?;
    let asked = asked.to_str().ok()?.trim();
    match asked.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => {
            Some(httpdate::parse_http_date(asked).ok()?.duration_since(SystemTime::now()).unwrap_or_default())
        }
    }
}

/// The same JSON without white space, and without the needless escapes behind which a secret would go unseen. A
/// `Value` would round long numbers.
fn plain_json(text: &str) -> Option<String> {
    let mut rest = serde_json::from_str::<&RawValue>(text).ok()?.get();
    let mut plain = String::with_capacity(rest.len());
    while let Some(start) = rest.find('"') {
        plain.extend(rest[..start].split_ascii_whitespace());
        let mut strings = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<&RawValue>();
        let written = strings.next()?.ok()?.get();
        // Half of a surrogate pair cannot be decoded, and stays as it is.
        let decoded = written.contains('\\').then(|| serde_json::from_str::<String>(written).ok()).flatten();
        plain += decoded.and_then(|it| to_raw_value(&it).ok()).as_deref().map_or(written, RawValue::get);
        rest = &rest[start + written.len()..];
    }
    plain.extend(rest.split_ascii_whitespace());
    Some(plain)
}

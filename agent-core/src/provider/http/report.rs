//! Puts a failure into one line that says what to do, with no secret in it.

use std::error::Error;
use std::fmt::Write;

use super::HttpModel;
use crate::model::{ModelError, ModelErrorKind, Settings};
use crate::provider::wire::Failure;

/// How many characters of a server's message are kept.
const MAX_MESSAGE: usize = 600;

/// Anything shorter is a placeholder such as `x`, and hiding it would shred the message.
const SHORTEST_SECRET: usize = 6;

/// A failure, with what the response's head said.
pub(super) struct Failed {
    pub(super) failure: Failure,
    pub(super) status: Option<u16>,
    pub(super) request_id: Option<String>,
    /// Credentials that were used for this attempt alone.
    pub(super) secrets: Vec<String>,
    /// Whether the model would take the request on the Responses API.
    pub(super) needs_responses: bool,
}

impl From<Failure> for Failed {
    fn from(failure: Failure) -> Self {
        Self { failure, status: None, request_id: None, secrets: Vec::new(), needs_responses: false }
    }
}

impl HttpModel {
    pub(super) fn unreachable(&self, error: reqwest::Error) -> Failure {
        let kind = if error.is_timeout() { ModelErrorKind::Timeout } else { ModelErrorKind::Unavailable };
        let what = if error.is_connect() { "cannot reach" } else { "lost the connection to" };
        let start = if self.service.prefix == "ollama" {
            "start it with `ollama serve`"
        } else {
            "check that the server is up"
        };
        let origin = error.url().unwrap_or(&self.urls[0]).origin().ascii_serialization();
        let cause = root_cause(&error.without_url());
        Failure::new(
            kind,
            format!(
                "{what} {origin} ({cause}): {start}, or set {} to its address",
                self.service.url_variable
            ),
        )
    }

    pub(super) fn report(
        &self,
        Failed { failure, status, request_id, secrets, needs_responses }: Failed,
        settings: &Settings,
    ) -> ModelError {
        let extra = settings.extras.headers.iter().flat_map(|(_, value)| value.split_whitespace().last());
        let secrets: Vec<&str> =
            self.secrets.iter().chain(&secrets).map(String::as_str).chain(extra).collect();
        let request_id = request_id.map(|id| one_line(id, &secrets));

        let mut line =
            format!("{}/{}: {}", self.service.prefix, self.id, one_line(failure.message, &secrets));
        let facts: Vec<String> = [
            status.map(|status| format!("HTTP {status}")),
            request_id.as_ref().map(|id| format!("request {id}")),
            failure.retry_after.map(|wait| format!("retry after {:.0} s", wait.as_secs_f64().ceil())),
        ]
        .into_iter()
        .flatten()
        .collect();
        if !facts.is_empty() {
            let _ = write!(line, " ({})", facts.join(", "));
        }
        let _ = match (failure.kind, status, self.service.key_variable) {
            _ if needs_responses => {
                write!(line, "; to have tools and reasoning together, use \"openai/{}\"", self.id)
            }
            (ModelErrorKind::ContextOverflow, ..) if self.service.prefix == "ollama" => {
                write!(
                    line,
                    "; for a larger context, set OLLAMA_CONTEXT_LENGTH on the server or `num_ctx` in `options`"
                )
            }
            (ModelErrorKind::Authentication, Some(_), _) if self.token.is_some() => {
                write!(line, "; check the token, and that it may use this model")
            }
            (ModelErrorKind::Authentication, Some(_), _) if self.service.is_aws() => {
                write!(line, "; check the AWS credentials, and that they may use this model")
            }
            (ModelErrorKind::Authentication, Some(_), Some(name)) => write!(line, "; check the key ({name})"),
            (_, Some(404), _) => {
                write!(line, "; check the model's name and the base URL ({})", self.service.url_variable)
            }
            _ => Ok(()),
        };
        let mut error = ModelError::new(failure.kind, line);
        error.status = status;
        error.request_id = request_id;
        error
    }
}

/// A server's text, made safe for a terminal and a log.
fn one_line(text: String, secrets: &[&str]) -> String {
    let text =
        agent_text::secrets::hide(text, secrets.iter().filter(|secret| secret.len() >= SHORTEST_SECRET));
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let mut line = words.take(MAX_MESSAGE).collect::<Vec<_>>().join(" ");
    if let Some((end, _)) = line.char_indices().nth(MAX_MESSAGE) {
        line.replace_range(end.., "…");
    }
    line
}

/// The innermost error, since the outer ones only say that a request failed.
pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    std::iter::successors(Some(error), |&error| error.source()).last().unwrap_or(error).to_string()
}

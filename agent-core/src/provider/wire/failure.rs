//! Why one attempt failed, read from the many ways that servers say it.

use std::time::Duration;

use serde_json::Value;

use crate::model::ModelErrorKind::{self, *};

/// How much of an error is read.
pub(crate) const MAX_ERROR_BYTES: usize = 64 * 1024;

/// One failed attempt, before it is put in words for the user.
pub(crate) struct Failure {
    pub(crate) kind: ModelErrorKind,
    pub(crate) message: String,
    /// The codes that came with the message, in lower case.
    pub(crate) codes: String,
    /// Whether the same request may do better later.
    pub(crate) is_transient: bool,
    pub(crate) retry_after: Option<Duration>,
}

/// Phrases in an error's code or message, in lower case. The providers share no code for this.
const OVERFLOW: [&str; 31] = [
    "context_length_exceeded",
    "context length",
    "context window",
    "context size",
    "context limit",
    "exceed_context_size",
    "prompt is too long",
    "input is too long",
    "too many input tokens",
    "input token count",
    "maximum prompt length",
    "request_too_large",
    "reduce the length of the messages",
    "exceeds the maximum number of tokens",
    "context_window_exceeded",
    "request payload size exceeds",
    "prompt too long",
    "prompt exceeds max length",
    "prompt token count",
    "input tokens exceed",
    "maximum allowed input length",
    "range of input length",
    "exceeded model token limit",
    "exceeds the token limit",
    "more than max tokens allowed",
    "too many tokens",
    "too many total text bytes",
    "tokens_limit_reached",
    "maximum model length",
    "`inputs` tokens + `max_new_tokens`",
    "`inputs` must have less than",
];

/// Anthropic says with a 400 that an account has no money left.
const NO_CREDIT: [&str; 2] = ["credit balance is too low", "api usage limits"];

/// The status that an error's code stands for, when it comes inside a reply that began as a success.
const STATUS_OF_CODE: [(u16, &[&str]); 4] = [
    (429, &["rate_limit", "throttling", "resource_exhausted", "too_many_requests", "insufficient_quota"]),
    (401, &["authentication", "permission", "unauthenticated", "invalid_api_key", "accessdenied"]),
    (404, &["not_found"]),
    (400, &["invalid", "validation", "bad_request", "badrequest", "failed_precondition"]),
];

impl Failure {
    pub(crate) fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        let is_transient = matches!(kind, RateLimit | Unavailable | Timeout);
        let mut message = message.into();
        message.truncate(message.floor_char_boundary(MAX_ERROR_BYTES));
        Self { kind, message, codes: String::new(), is_transient, retry_after: None }
    }

    pub(crate) fn transient(self) -> Self {
        Self { is_transient: true, ..self }
    }

    /// An error that the server sent: with a failing `status`, or inside a reply.
    pub(crate) fn reported(status: Option<u16>, body: &str) -> Self {
        let body = &body[..body.floor_char_boundary(MAX_ERROR_BYTES)];
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let outer = json.get(0).unwrap_or(&json);
        let error = outer.get("error").filter(|error| !error.is_null()).unwrap_or(outer);
        let message = [error, &error["message"], &error["Message"], &error["detail"]]
            .into_iter()
            .find_map(Value::as_str)
            .unwrap_or(body);
        // OpenRouter may say only that the provider failed, and pass on the cause beside that.
        let message = match &error["metadata"]["raw"] {
            Value::Null => message.to_owned(),
            Value::String(cause) => format!("{message}: {cause}"),
            cause => format!("{message}: {cause}"),
        };
        let labels = ["code", "type", "status", "status_code"].map(|key| &error[key]);
        let codes =
            labels.iter().filter_map(|label| label.as_str()).collect::<Vec<_>>().join(" ").to_lowercase();
        let said = format!("{codes} {}", message.to_lowercase());
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));

        let numeric = labels
            .iter()
            .filter_map(|label| label.as_u64()?.try_into().ok())
            .find(|n| (400..600).contains(n));
        let named = STATUS_OF_CODE.iter().find(|(_, names)| names.iter().any(|name| codes.contains(name)));
        let status = status.or(numeric).or(named.map(|(status, _)| *status));
        let has_no_credit = status == Some(402) || codes.contains("insufficient_quota") || says(&NO_CREDIT);
        let kind = match status {
            Some(401 | 403) => Authentication,
            Some(402 | 429) => RateLimit,
            _ if has_no_credit => RateLimit,
            Some(413) => ContextOverflow,
            _ if says(&OVERFLOW) => ContextOverflow,
            _ if says(&["content_filter", "content_policy", "policy_violation", "invalid_prompt"]) => Refusal,
            // Gemini answers a wrong key with 400.
            _ if says(&["api key not valid", "api key expired"]) => Authentication,
            Some(408 | 504) => Timeout,
            Some(409 | 424 | 500 | 502..) | None => Unavailable,
            Some(_) => BadRequest,
        };
        let mut failure = Self::new(kind, message.trim());
        // Waiting does not bring credit back.
        failure.is_transient &= !has_no_credit;
        failure.codes = codes;
        failure.retry_after = error["details"].as_array().into_iter().flatten().find_map(|detail| {
            Duration::try_from_secs_f64(detail["retryDelay"].as_str()?.strip_suffix('s')?.parse().ok()?).ok()
        });
        failure
    }
}

pub(crate) fn bad_response(message: impl Into<String>) -> Failure {
    Failure::new(BadResponse, message)
}

pub(crate) fn cut_off() -> Failure {
    bad_response("the reply was cut off before its end").transient()
}

/// A stream whose events do not add up to one reply. The next one may.
pub(crate) fn odd_stream(fault: &str) -> Failure {
    bad_response(format!("the reply cannot be trusted: {fault}")).transient()
}

pub(crate) fn unknown_ending(reason: &str) -> Failure {
    bad_response(format!("the reply ended for a reason that is not known to mean success: {reason}"))
}

pub(crate) fn refusal(reason: &str) -> Failure {
    Failure::new(Refusal, format!("the request was declined: {reason}"))
}

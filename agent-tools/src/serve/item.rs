//! What happens in a turn, in no protocol's words.

use agent_core::RunResult;
use agent_core::agent::{CallRecord, Stop};
use agent_core::message::{Citation, Media, ToolCall, ToolResult};
use agent_core::model::Usage;
use agent_core::tool::{PendingCall, Progress};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

#[derive(Clone)]
pub(super) enum Item {
    /// A reply of the model begins.
    Step,
    Text(String),
    Reasoning(String),
    Call(Call),
    Progress {
        call_id: String,
        progress: Progress,
    },
    Result(Outcome),
    End(Box<Ending>),
}

#[derive(Clone)]
pub(super) struct Call {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) arguments: String,
    /// It may be the client's own tool. A client runs such a call on sight, so it must not see one that is
    /// invalid, unapproved or over.
    pub(super) is_held: bool,
}

#[derive(Clone)]
pub(super) struct Outcome {
    pub(super) call_id: String,
    /// The result, or the error's message.
    pub(super) text: String,
    pub(super) is_json: bool,
    pub(super) is_error: bool,
    pub(super) media: Vec<Media>,
}

#[derive(Clone)]
pub(super) struct Ending {
    pub(super) stop: Stop,
    pub(super) error: Option<String>,
    pub(super) requests: Vec<Request>,
    pub(super) sources: Vec<Citation>,
    pub(super) usage: Option<Usage>,
}

/// A call that waits for the client.
#[derive(Clone)]
pub(super) struct Request {
    pub(super) id: String,
    pub(super) call: Call,
    pub(super) pending: PendingCall,
}

impl Item {
    /// About the bytes that it holds. Media belong to the conversation.
    pub(super) fn weight(&self) -> usize {
        let own = match self {
            Self::Step | Self::End(_) => 0,
            Self::Text(text) | Self::Reasoning(text) => text.len(),
            Self::Call(call) => call.id.len() + call.name.len() + call.arguments.len(),
            Self::Progress { call_id, progress } => call_id.len() + progress.message.len(),
            Self::Result(outcome) => outcome.call_id.len() + outcome.text.len(),
        };
        size_of::<Self>() + own
    }
}

impl Call {
    pub(super) fn new(call: ToolCall, is_held: bool) -> Self {
        Self { id: call.id, name: call.name, arguments: call.arguments, is_held }
    }

    pub(super) fn input(&self) -> Value {
        if self.arguments.trim().is_empty() { json!({}) } else { embedded(&self.arguments) }
    }
}

impl Outcome {
    pub(super) fn of_record(call_id: String, record: &CallRecord) -> Self {
        let (text, is_json, media) = match &record.outcome {
            Ok(output) => (output.as_str(), output.is_json(), output.media().to_vec()),
            Err(error) => (error.message(), false, Vec::new()),
        };
        Self { call_id, text: text.to_owned(), is_json, is_error: record.outcome.is_err(), media }
    }

    pub(super) fn of_result(result: &ToolResult) -> Self {
        let error = result.is_error.then(|| error_field(result, "error")).flatten();
        Self {
            call_id: result.call_id.clone(),
            is_json: result.is_json && error.is_none(),
            text: error.unwrap_or_else(|| result.text.clone()),
            is_error: result.is_error,
            media: result.media.clone(),
        }
    }

    pub(super) fn output(&self) -> Value {
        if self.is_json { embedded(&self.text) } else { self.text.as_str().into() }
    }

    /// A history has only the words that the model read.
    pub(super) fn is_denial(&self) -> bool {
        self.is_error && self.text.starts_with("The call was denied, and did not run.")
    }
}

pub(super) fn error_field(result: &ToolResult, name: &str) -> Option<String> {
    Some(serde_json::from_str::<Value>(&result.text).ok()?[name].as_str()?.to_owned())
}

impl Ending {
    pub(super) fn bare(stop: Stop) -> Self {
        Self { stop, error: None, requests: Vec::new(), sources: Vec::new(), usage: None }
    }

    pub(super) fn failure(error: impl Into<String>) -> Self {
        Self { error: Some(error.into()), ..Self::bare(Stop::Failed) }
    }

    /// `is_clients` says whether a tool of that name is the client's.
    pub(super) fn of(run: &RunResult, is_clients: impl Fn(&str) -> bool) -> Self {
        let request = |pending: &PendingCall| {
            // The tools of an agent that is asked as a tool cannot be looked up.
            let may_be_clients =
                is_clients(&pending.name) || (pending.id.contains('/') && !pending.is_question);
            let call = ToolCall::new(&pending.id, &pending.name, &pending.arguments);
            Request {
                id: request_id(&run.run_id, pending),
                call: Call::new(call, may_be_clients && !pending.is_external),
                pending: pending.clone(),
            }
        };
        let is_suspended = run.stop == Stop::Suspended;
        Self {
            stop: run.stop,
            error: (run.stop == Stop::Failed).then(|| "The turn failed.".into()),
            requests: run.pending.iter().filter(|_| is_suspended).map(request).collect(),
            sources: if is_suspended { Vec::new() } else { run.citations.clone() },
            usage: Some(run.metrics.usage),
        }
    }

    /// What neither protocol has a field for.
    pub(super) fn metadata(&self) -> Value {
        let requests: Vec<Value> = self.requests.iter().map(Request::details).collect();
        let mut metadata = json!({ "stop": self.stop, "requests": requests });
        if let Some(usage) = self.usage {
            // A client merges this into what it has, so a cost that has become unknown has to say so.
            metadata["usage"] = json!({
                "inputTokens": usage.input_tokens,
                "outputTokens": usage.output_tokens,
                "cost": usage.cost.map_or(json!("unknown"), |cost| json!(cost)),
            });
        }
        metadata
    }
}

impl Request {
    /// Whether the client answers it as a call of a tool of its own.
    pub(super) fn takes_output(&self) -> bool {
        self.pending.is_external || (self.pending.is_question && self.pending.form.is_none())
    }

    pub(super) fn expires_at(&self) -> Option<String> {
        Some(jiff::Timestamp::try_from(self.pending.expires_at?).ok()?.to_string())
    }

    pub(super) fn details(&self) -> Value {
        let PendingCall { reason, preview, form, is_external, is_question, .. } = &self.pending;
        let kind = match (form, is_external, is_question) {
            (Some(_), ..) => "form",
            (_, true, _) => "tool",
            (_, _, true) => "question",
            _ => "approval",
        };
        without_nulls(json!({
            "id": self.id,
            "kind": kind,
            "toolCallId": self.call.id,
            "toolName": self.call.name,
            "input": self.call.input(),
            "reason": reason,
            "preview": preview,
            "form": form.as_ref().map(|form| json!({ "message": form.message, "schema": form.schema })),
            "expiresAt": self.expires_at(),
        }))
    }
}

/// It covers the run and all that the person is shown, so a decision about anything else does not fit.
pub(super) fn request_id(run_id: &str, call: &PendingCall) -> String {
    let digest = Sha256::digest(json!([run_id, call]).to_string());
    format!("{}:{}", call.id, BASE64_URL_SAFE_NO_PAD.encode(&digest[..12]))
}

/// The value of `json`, or its text if a client could not take that value.
pub(super) fn embedded(json: &str) -> Value {
    serde_json::from_str(json).ok().filter(|value| !names_prototype(value)).unwrap_or_else(|| json.into())
}

/// The AI SDK ends a stream at such a key.
fn names_prototype(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(names_prototype),
        Value::Object(fields) => {
            fields.contains_key("__proto__")
                || value["constructor"].get("prototype").is_some()
                || fields.values().any(names_prototype)
        }
        _ => false,
    }
}

/// Both protocols refuse `null` for a field that is absent.
pub(super) fn without_nulls(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

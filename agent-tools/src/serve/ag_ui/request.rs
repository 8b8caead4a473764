//! Finds what is new in a request. Its `tools`, `context` and `state` are the client's word, and are not read.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::serve::answers::{About, Answer, Reply};
use crate::serve::attachments;
use crate::serve::input::{IfKnown, Input, Prompt, check_id};
use crate::serve::refusal::Refusal;
use crate::serve::tail::{Tail, parse};

/// What decides how a request is answered, and nothing about the conversation.
pub(super) struct RunInput {
    pub(super) thread_id: String,
    run_id: String,
    /// The interrupts that it says are resolved.
    pub(super) resolved: Vec<String>,
    /// The calls that the client has since its last prompt, and those of them that it has results for.
    pub(super) calls: HashSet<String>,
    pub(super) results: HashSet<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body<'a> {
    thread_id: String,
    run_id: String,
    #[serde(borrow, default)]
    messages: Tail<'a>,
    #[serde(borrow)]
    resume: Option<Tail<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message<'a> {
    id: Option<String>,
    role: String,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    tool_calls: Option<Tail<'a>>,
    tool_call_id: Option<String>,
    error: Option<String>,
}

#[derive(Deserialize)]
struct Identified {
    id: String,
}

#[derive(Deserialize)]
struct Part {
    #[serde(rename = "type")]
    kind: String,
    text: Option<String>,
    source: Option<Source>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Source {
    #[serde(rename = "type")]
    kind: String,
    value: String,
    mime_type: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Resume {
    interrupt_id: String,
    status: Status,
    payload: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Resolved,
    Cancelled,
}

impl RunInput {
    pub(super) fn started(&self) -> Value {
        json!({ "type": "RUN_STARTED", "threadId": self.thread_id, "runId": self.run_id })
    }

    pub(super) fn finished(&self, outcome: Value) -> Value {
        json!({ "type": "RUN_FINISHED", "threadId": self.thread_id, "runId": self.run_id, "outcome": outcome })
    }
}

pub(super) fn read(body: &[u8]) -> Result<(RunInput, Input), Refusal> {
    let Body { thread_id, run_id, messages, resume } =
        serde_json::from_slice(body).map_err(|error| Refusal::unreadable("The body", &error))?;
    check_id(&run_id, "run")?;
    let (calls, results) = Default::default();
    let mut run = RunInput { thread_id, run_id, resolved: Vec::new(), calls, results };
    let mut input = Input::default();
    for Resume { interrupt_id, status, payload } in
        resume.unwrap_or_default().all("The entries of `resume`")?
    {
        let reply = match status {
            Status::Resolved => {
                run.resolved.push(interrupt_id.clone());
                Reply::Resolution(payload.unwrap_or_default())
            }
            Status::Cancelled => Reply::Denial(String::new()),
        };
        input.answers.push(Answer { about: About::Request(interrupt_id), shown: None, reply });
    }
    let is_resuming = !input.answers.is_empty();
    let mut is_last = true;
    for message in messages.items.iter().rev() {
        let message: Message<'_> = parse(message, "A message")?;
        match message.role.as_str() {
            "user" => {
                // With no word for either, a client edits or regenerates by sending a known message last.
                let if_known = if is_resuming { IfKnown::Repeat } else { IfKnown::Edit };
                input.prompt = is_last.then(|| prompt(message, if_known)).transpose()?;
                break;
            }
            "assistant" => {
                let calls = message.tool_calls.unwrap_or_default().all::<Identified>("A message's calls")?;
                run.calls.extend(calls.into_iter().map(|call| call.id));
            }
            "tool" => {
                run.results.extend(message.tool_call_id.clone());
                input.answers.extend(result(message));
            }
            _ => continue,
        }
        is_last = false;
    }
    Ok((run, input))
}

fn result(message: Message<'_>) -> Option<Answer> {
    let reply = match message.error {
        Some(error) => Reply::Failure(error),
        None => Reply::Output(
            message.content.map_or_else(|| to_raw_value("").unwrap_or_default(), ToOwned::to_owned),
        ),
    };
    Some(Answer { about: About::Call(message.tool_call_id?), shown: None, reply })
}

fn prompt(message: Message<'_>, if_known: IfKnown) -> Result<Prompt, Refusal> {
    let content = message.content.ok_or_else(|| Refusal::bad("The message is empty."))?;
    if content.get().starts_with('"') {
        return Prompt::new(message.id, &[parse(content, "The message")?], Vec::new(), if_known);
    }
    let mut texts = Vec::new();
    let mut files = Vec::new();
    for part in parse::<Tail<'_>>(content, "The message")?.all::<Part>("The message's parts")? {
        match part.source {
            _ if part.kind == "text" => texts.extend(part.text),
            Some(Source { kind, value, mime_type: Some(media_type) }) if kind == "data" => {
                files.push(attachments::from_base64(&value, &media_type, None)?);
            }
            Some(Source { value, mime_type, .. }) => {
                files.push(attachments::from_url(&value, mime_type.as_deref(), None)?)
            }
            None => return Err(attachments::not_inline()),
        }
    }
    Prompt::new(message.id, &texts, files, if_known)
}

//! Finds what is new in a request: its last message. Fields that it does not know are passed over.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::serve::answers::{About, Answer, Reply};
use crate::serve::attachments;
use crate::serve::input::{IfKnown, Input, Prompt};
use crate::serve::refusal::Refusal;
use crate::serve::tail::{Tail, parse};

/// The calls that the client has in the message that goes on, by their ids. It decides only what is sent.
pub(super) type Held = HashMap<String, Shown>;

#[derive(Default)]
pub(super) struct Shown {
    pub(super) state: String,
    pub(super) request_id: Option<String>,
    pub(super) is_denied: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body<'a> {
    id: String,
    #[serde(borrow, default)]
    messages: Tail<'a>,
    /// From a client that sends its last message alone.
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    trigger: Option<String>,
    message_id: Option<String>,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<String>,
    role: String,
    #[serde(borrow)]
    parts: Tail<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct UserPart<'a> {
    #[serde(rename = "type")]
    kind: String,
    text: Option<String>,
    #[serde(borrow, default)]
    url: Cow<'a, str>,
    media_type: Option<String>,
    filename: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AssistantPart {
    tool_call_id: Option<String>,
    state: Option<String>,
    input: Option<Box<RawValue>>,
    output: Option<Box<RawValue>>,
    error_text: Option<String>,
    approval: Option<Approval>,
}

#[derive(Deserialize)]
struct Approval {
    id: String,
    approved: Option<bool>,
    reason: Option<String>,
}

/// Gives the conversation's id too.
pub(super) fn read(body: &[u8]) -> Result<(String, Input, Option<Held>), Refusal> {
    let body: Body<'_> =
        serde_json::from_slice(body).map_err(|error| Refusal::unreadable("The body", &error))?;
    let last = body.message.or(body.messages.items.back().copied());
    let last: Message<'_> =
        parse(last.ok_or_else(|| Refusal::bad("The request has no message."))?, "The last message")?;
    match last.role.as_str() {
        "user" => {
            let if_known = match body.trigger.as_deref() {
                Some("regenerate-message") => IfKnown::Regenerate,
                _ if body.message_id.is_some() && body.message_id == last.id => IfKnown::Edit,
                _ => IfKnown::Repeat,
            };
            Ok((body.id, Input { prompt: Some(prompt(last, if_known)?), answers: Vec::new() }, None))
        }
        "assistant" => {
            let (answers, held) = answers(&last)?;
            Ok((body.id, Input { prompt: None, answers }, Some(held)))
        }
        _ => Err(Refusal::bad(
            "The last message has to be the user's, or the assistant's with a decision or result.",
        )),
    }
}

fn prompt(message: Message<'_>, if_known: IfKnown) -> Result<Prompt, Refusal> {
    let mut texts = Vec::new();
    let mut files = Vec::new();
    for part in message.parts.all::<UserPart<'_>>("The message's parts")? {
        match part.kind.as_str() {
            "text" => texts.extend(part.text),
            "file" => {
                files.push(attachments::from_url(&part.url, part.media_type.as_deref(), part.filename)?)
            }
            _ => {}
        }
    }
    Prompt::new(message.id, &texts, files, if_known)
}

fn answers(message: &Message<'_>) -> Result<(Vec<Answer>, Held), Refusal> {
    let mut answers = Vec::new();
    let mut held = Held::new();
    for part in message.parts.all::<AssistantPart>("The message's parts")? {
        let (Some(call_id), Some(state)) = (part.tool_call_id, part.state) else { continue };
        let request_id = part.approval.as_ref().map(|approval| approval.id.clone());
        let is_denied = part.approval.as_ref().is_some_and(|approval| approval.approved == Some(false));
        let call = About::Call(call_id.clone());
        let said = match (state.as_str(), part.approval) {
            ("approval-responded", Some(Approval { id, approved: Some(true), reason })) => {
                Some((About::Request(id), Reply::Approval(reason)))
            }
            ("approval-responded", Some(Approval { id, approved: Some(false), reason })) => {
                Some((About::Request(id), Reply::Denial(reason.unwrap_or_default())))
            }
            ("output-available", _) => Some((call, Reply::Output(part.output.unwrap_or_default()))),
            ("output-error", _) => Some((call, Reply::Failure(part.error_text.unwrap_or_default()))),
            _ => None,
        };
        answers.extend(said.map(|(about, reply)| Answer { about, shown: part.input, reply }));
        held.insert(call_id, Shown { state, request_id, is_denied });
    }
    Ok((answers, held))
}

//! Matches what a client says about calls with the calls that really wait.

use std::time::SystemTime;

use agent_core::message::Message;
use agent_core::store::{Runs, StoreError};
use agent_core::tool::PendingCall;
use agent_core::{Decision, RunResult, ToolError, ToolOutput};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::input::check_length;
use super::item::{embedded, request_id};
use super::refusal::Refusal;
use super::tail::parse;

pub(super) struct Answer {
    pub(super) about: About,
    /// The arguments that the client has shown its user, if it says so.
    pub(super) shown: Option<Box<RawValue>>,
    pub(super) reply: Reply,
}

pub(super) enum About {
    Request(String),
    Call(String),
}

pub(super) enum Reply {
    /// With the answer, if it is about a question.
    Approval(Option<String>),
    Denial(String),
    /// A tool's result, or the answer to a question.
    Output(Box<RawValue>),
    Failure(String),
    /// AG-UI's payload, whose form depends on what was asked.
    Resolution(Box<RawValue>),
}

pub(super) struct Settlement {
    call_id: String,
    action: Action,
}

enum Action {
    Decide(Decision),
    Complete(Result<ToolOutput, ToolError>),
    /// The request has expired, and resuming the run denies it.
    Expire,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Verdict {
    approved: bool,
    reason: Option<String>,
    edited_args: Option<Box<RawValue>>,
}

/// Clients repeat their old answers beside the new ones, so one that fits no waiting call is passed over.
pub(super) fn settlements(run: &RunResult, answers: &[Answer]) -> Result<Vec<Settlement>, Refusal> {
    let mut settlements = Vec::new();
    for call in &run.pending {
        let request = request_id(&run.run_id, call);
        let fits = |answer: &&Answer| match &answer.about {
            About::Request(id) => *id == request,
            About::Call(id) => *id == call.id && (call.is_external || call.is_question),
        };
        let Some(answer) = answers.iter().find(fits) else { continue };
        if answer.shown.as_ref().is_some_and(|shown| !is_shown_as_it_is(shown, call, run)) {
            return Err(Refusal::conflict("The call has other arguments than the client shows. Reload it."));
        }
        let has_expired = call.expires_at.is_some_and(|deadline| deadline <= SystemTime::now());
        let action = if has_expired { Action::Expire } else { action(call, &answer.reply)? };
        settlements.push(Settlement { call_id: call.id.clone(), action });
    }
    Ok(settlements)
}

impl Settlement {
    /// Whether it does no more than a new message would.
    pub(super) fn is_refusal(&self) -> bool {
        match &self.action {
            Action::Decide(decision) => decision.denial_reason().is_some(),
            Action::Complete(_) => false,
            Action::Expire => true,
        }
    }

    pub(super) async fn record(self, runs: &Runs, run_id: &str, by: Option<&str>) -> Result<(), StoreError> {
        match self.action {
            Action::Decide(decision) => {
                runs.decide(run_id, &self.call_id, by.into_iter().fold(decision, Decision::by)).await
            }
            Action::Complete(outcome) => runs.complete(run_id, &self.call_id, outcome).await,
            Action::Expire => Ok(()),
        }
    }
}

fn action(call: &PendingCall, reply: &Reply) -> Result<Action, Refusal> {
    let said = match reply {
        Reply::Approval(text) => text.as_deref().unwrap_or_default(),
        Reply::Denial(text) | Reply::Failure(text) => text,
        Reply::Output(json) | Reply::Resolution(json) => json.get(),
    };
    check_length(said, "The answer about a call")?;
    let decision = match reply {
        Reply::Output(json) if call.is_external => {
            return Ok(Action::Complete(output(parse(json, "The result")?)));
        }
        Reply::Failure(text) if call.is_external => {
            return Ok(Action::Complete(Err(ToolError::failed(text))));
        }
        Reply::Denial(reason) | Reply::Failure(reason) => Decision::deny(reason),
        Reply::Approval(Some(text)) if call.is_question => Decision::answer(text),
        Reply::Approval(_) => Decision::approve(),
        Reply::Resolution(json) if !call.is_question => match parse(json, "The decision")? {
            Verdict { approved: false, reason, .. } => Decision::deny(reason.unwrap_or_default()),
            Verdict { edited_args: Some(arguments), .. } => Decision::edit(arguments.get()),
            Verdict { .. } => Decision::approve(),
        },
        Reply::Output(json) | Reply::Resolution(json) => {
            Decision::answer(serde_json::from_str(json.get()).unwrap_or_else(|_| json.get().to_owned()))
        }
    };
    Ok(Action::Decide(decision))
}

fn output(value: Value) -> Result<ToolOutput, ToolError> {
    match value {
        Value::String(text) => Ok(ToolOutput::text(text)),
        value => ToolOutput::json(&value),
    }
}

/// The stream has the model's arguments, and then those that the body will get if they differ.
fn is_shown_as_it_is(shown: &RawValue, call: &PendingCall, run: &RunResult) -> bool {
    let calls = run.conversation.messages().iter().rev().flat_map(Message::tool_calls);
    let as_made = calls.filter(|made| made.id == call.id).map(|made| &made.arguments).take(1);
    std::iter::once(&call.arguments).chain(as_made).any(|sent| {
        // JavaScript writes `1e20` out in full, but nothing grows by more than that.
        shown.get().len() <= 8 * sent.len()
            && serde_json::from_str(shown.get()).is_ok_and(|shown| is_same(&shown, &embedded(sent)))
    })
}

/// Equal once JavaScript has made a double of each number.
fn is_same(one: &Value, other: &Value) -> bool {
    match (one, other) {
        (Value::Number(one), Value::Number(other)) => one.as_f64() == other.as_f64(),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len() && one.iter().zip(other).all(|(one, other)| is_same(one, other))
        }
        (Value::Object(one), Value::Object(other)) => {
            one.len() == other.len()
                && one.iter().all(|(key, one)| other.get(key).is_some_and(|other| is_same(one, other)))
        }
        _ => one == other,
    }
}

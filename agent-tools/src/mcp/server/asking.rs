//! Asks the client's user to approve a call or answer a question, through elicitation.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant, SystemTime};

use agent_core::tool::{Cancel, Decision, PendingCall};
use agent_text::terminal::printable;
use rmcp::RoleServer;
use rmcp::model::{CallToolRequestParams, ElicitRequest, InputRequest, InputRequiredResult, ServerRequest};
use rmcp::service::RequestContext;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::owner::Owner;
use super::running::InnerQuestion;
use super::tickets::{Answered, Ticket, Tickets};
use crate::mcp::request::Requester;

const LONGEST_WAIT: Duration = Duration::from_secs(600);
const KEY: &str = "decision";
const NO_ANSWER: &str = "The user was asked, and gave no answer.";

/// How the client of one call can be asked.
pub(super) enum Asker {
    /// It notes whether the call itself needed a person.
    Unable(AtomicBool),
    /// Up to revision 2025-11-25: by a request of the server's own, while the call waits.
    InSession(Requester<RoleServer>),
    /// From 2026-07-28: by a result that says what is needed.
    ByResult(ByResult),
}

pub(super) struct ByResult {
    /// What earlier requests brought for the call itself, in the order in which it was asked.
    answered: Vec<Answered>,
    asked: AtomicUsize,
    needed: OnceLock<InputRequiredResult>,
    inner_questions: mpsc::UnboundedSender<InnerQuestion>,
    cancel: Cancel,
    owner: Owner,
}

impl Asker {
    /// Also gives the questions about inner calls, if they have to be put by a result. `cancel` stops the call.
    pub(super) fn new(
        context: &RequestContext<RoleServer>,
        answered: Vec<Answered>,
        cancel: &Cancel,
        owner: &Owner,
    ) -> (Self, Option<mpsc::UnboundedReceiver<InnerQuestion>>) {
        let elicitation = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
        // A capability that names no mode means forms.
        if !elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none()) {
            return (Self::Unable(AtomicBool::new(false)), None);
        }
        if has_session(context) {
            return (Self::InSession(Requester::new(context.peer.clone())), None);
        }
        let (inner_questions, receiver) = mpsc::unbounded_channel();
        let asked = AtomicUsize::new(0);
        let asker = ByResult {
            answered,
            asked,
            needed: OnceLock::new(),
            inner_questions,
            cancel: cancel.clone(),
            owner: owner.clone(),
        };
        (Self::ByResult(asker), Some(receiver))
    }

    /// `closing` ends when no answer can arrive any more.
    pub(super) async fn ask(
        &self,
        call: &PendingCall,
        tickets: &Tickets,
        closing: impl Future<Output = ()>,
    ) -> Decision {
        match self {
            // Only an inner call has an id, and only a body that has begun has a form.
            Self::ByResult(asker) if call.id.is_empty() && call.form.is_none() => {
                asker.ask_about_itself(call, tickets)
            }
            Self::ByResult(asker) => asker.ask_about_inner(call, closing).await,
            Self::InSession(client) => {
                let Some(form) = form(call) else { return Decision::deny(NO_ANSWER) };
                let reply = tokio::select! {
                    biased;
                    reply = client.answer_to(ServerRequest::ElicitRequest(form)) => reply.ok(),
                    () = tokio::time::sleep(patience(call)) => None,
                    () = closing => None,
                };
                decide(call, &json!(reply))
            }
            Self::Unable(was_needed) => {
                was_needed.fetch_or(call.id.is_empty(), Ordering::Relaxed);
                Decision::deny("It needs a person, and this MCP client cannot ask one: it lacks elicitation.")
            }
        }
    }

    /// Waits until every question that is no longer open has been withdrawn from the client.
    pub(super) async fn flush(&self) {
        if let Self::InSession(client) = self {
            client.flush().await;
        }
    }

    /// Whether the call needed a person, and the client cannot ask one.
    pub(super) fn was_lacking(&self) -> bool {
        matches!(self, Self::Unable(was_needed) if was_needed.load(Ordering::Relaxed))
    }

    /// What to send in place of the call's outcome, if the client has yet to ask its user.
    pub(super) fn input_required(&self) -> Option<InputRequiredResult> {
        match self {
            Self::ByResult(asker) => asker.needed.get().cloned(),
            _ => None,
        }
    }
}

impl ByResult {
    fn ask_about_itself(&self, call: &PendingCall, tickets: &Tickets) -> Decision {
        let number = self.asked.fetch_add(1, Ordering::Relaxed);
        // The words of a reason or a preview may hold the time, and would then never match.
        let question = tickets.hash((&call.name, call.reason.is_some()), &call.arguments);
        if let Some((_, reply)) = self.answered.get(number).filter(|(asked, _)| *asked == question) {
            return decide(call, reply);
        }
        let answered = self.answered.iter().take(number).cloned().collect();
        let ticket = Ticket::Unstarted { answered, question, expires: Instant::now() + patience(call) };
        self.needed.get_or_init(|| input_required(call, tickets.issue(&self.owner, ticket)));
        Decision::deny(NO_ANSWER)
    }

    async fn ask_about_inner(&self, call: &PendingCall, closing: impl Future<Output = ()>) -> Decision {
        let (answer, answered) = oneshot::channel();
        let _ = self.inner_questions.send(InnerQuestion { call: Box::new(call.clone()), answer });
        let decision = tokio::select! {
            biased;
            decision = answered => decision.ok(),
            () = tokio::time::sleep(LONGEST_WAIT) => None,
            // The call has begun, and may have to undo something when it is denied.
            () = closing => Some(Decision::deny(NO_ANSWER)),
        };
        decision.unwrap_or_else(|| {
            // The client has left the call, and nothing more should be done in its name.
            self.cancel.cancel();
            Decision::deny(NO_ANSWER)
        })
    }
}

pub(super) fn has_session(context: &RequestContext<RoleServer>) -> bool {
    context.protocol_version().is_none_or(|version| version.has_initialize())
}

/// The result that has the client ask its user about `call`, and come back with `ticket`.
pub(super) fn input_required(call: &PendingCall, ticket: String) -> InputRequiredResult {
    let requests = form(call).map(|form| [(key(call).to_owned(), InputRequest::Elicitation(form))].into());
    InputRequiredResult::new(requests, Some(ticket))
}

fn key(call: &PendingCall) -> &str {
    call.form.as_ref().and_then(|form| form.name.as_deref()).unwrap_or(KEY)
}

/// What the client's user said to the question that `request` follows. Without one, that was about the call itself.
pub(super) fn reply_in<'a>(
    request: &'a CallToolRequestParams,
    question: Option<&PendingCall>,
) -> Option<&'a Value> {
    request.input_responses.as_ref()?.get(question.map_or(KEY, key)).filter(|reply| reply.is_object())
}

fn patience(call: &PendingCall) -> Duration {
    let left = call.expires_at.map(|end| end.duration_since(SystemTime::now()).unwrap_or_default());
    left.unwrap_or(LONGEST_WAIT).min(LONGEST_WAIT)
}

fn form(call: &PendingCall) -> Option<ElicitRequest> {
    let (message, schema) = if let Some(form) = &call.form {
        let fault = call.reason.iter().filter(|reason| **reason != form.message);
        (
            fault.chain([&form.message]).cloned().collect::<Vec<_>>().join("\n\n"),
            super::fields::flat(&form.schema),
        )
    } else if call.is_question {
        let arguments: Value = serde_json::from_str(&call.arguments).ok()?;
        let answer = json!({ "answer": { "type": "string", "title": "Answer" } });
        let schema = json!({ "type": "object", "properties": answer, "required": ["answer"] });
        (arguments["question"].as_str()?.to_owned(), schema)
    } else {
        let question = format!("Run {} with these arguments?\n{}", call.name, call.arguments);
        let parts = [call.reason.as_deref(), Some(&question), call.preview.as_deref()];
        let message = parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n");
        (message, json!({ "type": "object", "properties": {} }))
    };
    let params =
        json!({ "mode": "form", "message": printable(&message).to_string(), "requestedSchema": schema });
    serde_json::from_value(params).ok().map(ElicitRequest::new)
}

pub(super) fn decide(call: &PendingCall, reply: &Value) -> Decision {
    match (reply["action"].as_str(), call.is_question, reply["content"]["answer"].as_str()) {
        (Some("accept"), false, _) => Decision::approve(),
        (Some("accept"), true, _) if call.form.is_some() => match &reply["content"] {
            Value::Null => Decision::approve(),
            content => Decision::answer(content.to_string()),
        },
        (Some("accept"), true, Some(answer)) => Decision::answer(answer),
        (Some("decline"), ..) => Decision::deny("The user declined."),
        _ => Decision::deny(NO_ANSWER),
    }
}

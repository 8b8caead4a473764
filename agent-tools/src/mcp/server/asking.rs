//! Asks the client's user to approve a call or answer a question, through elicitation.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use agent_core::tool::{Cancel, Decision, PendingCall};
use agent_text::terminal::printable;
use rmcp::model::{CallToolRequestParams, ElicitRequest, InputRequest, InputRequiredResult, ServerRequest};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::mcp::request::Requester;

const LONGEST_WAIT: Duration = Duration::from_secs(600);
const MOST_TICKETS: usize = 10_000;
const KEY: &str = "decision";
const NO_ANSWER: &str = "The user was asked, and gave no answer.";

/// What has been asked of clients that have no session, and so bring the answer in a second call.
/// A ticket is kept here, rather than signed and sent, so that it can be used only once.
#[derive(Default)]
pub(super) struct Tickets {
    open: Mutex<VecDeque<Ticket>>,
    secret: RandomState,
}

struct Ticket {
    id: Uuid,
    /// A keyed hash of the tool's name and the arguments that the user saw.
    call: u64,
    expires: Instant,
}

impl Tickets {
    fn issue(&self, call: &PendingCall) -> String {
        let mut open = self.open();
        if open.len() == MOST_TICKETS {
            open.pop_front();
        }
        let id = Uuid::new_v4();
        open.push_back(Ticket { id, call: self.hash(call), expires: Instant::now() + patience(call) });
        id.to_string()
    }

    fn take(&self, id: &str) -> Option<Ticket> {
        let (id, mut open) = (Uuid::try_parse(id).ok()?, self.open());
        let position = open.iter().rposition(|ticket| ticket.id == id)?;
        open.remove(position).filter(|ticket| Instant::now() < ticket.expires)
    }

    fn hash(&self, call: &PendingCall) -> u64 {
        // A client may write the same arguments in another order the second time.
        let mut arguments = serde_json::from_str(&call.arguments).unwrap_or_else(|_| json!(call.arguments));
        Value::sort_all_objects(&mut arguments);
        self.secret.hash_one((&call.name, arguments.to_string()))
    }

    fn open(&self) -> MutexGuard<'_, VecDeque<Ticket>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// How the client of one call can be asked.
pub(super) enum Asker {
    Unable,
    /// Up to revision 2025-11-25: by a request of the server's own, while the call waits.
    InSession(Requester<RoleServer>),
    /// From 2026-07-28: by a result that says what is needed.
    ByResult {
        answered: Option<(u64, Value)>,
        needed: OnceLock<InputRequiredResult>,
    },
}

impl Asker {
    pub(super) fn new(
        request: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
        tickets: &Tickets,
    ) -> Result<Self, ErrorData> {
        let elicitation = context.client_capabilities().and_then(|capabilities| capabilities.elicitation);
        // A capability that names no mode means forms.
        if !elicitation.is_some_and(|modes| modes.form.is_some() || modes.url.is_none()) {
            return Ok(Self::Unable);
        }
        if context.protocol_version().is_none_or(|version| version.has_initialize()) {
            return Ok(Self::InSession(Requester::new(context.peer.clone())));
        }
        let unknown =
            || ErrorData::invalid_params("This requestState is unknown, used or expired. Call again.", None);
        let ticket =
            request.request_state.as_ref().map(|id| tickets.take(id).ok_or_else(unknown)).transpose()?;
        let reply = request.input_responses.as_ref().and_then(|replies| replies.get(KEY));
        let answered = ticket.map(|ticket| ticket.call).zip(reply.cloned());
        Ok(Self::ByResult { answered, needed: OnceLock::new() })
    }

    /// `closing` is thrown when no answer can arrive any more.
    pub(super) async fn ask(&self, call: &PendingCall, tickets: &Tickets, closing: &Cancel) -> Decision {
        match (self, form(call)) {
            (Self::ByResult { answered: Some((asked, reply)), .. }, _) if *asked == tickets.hash(call) => {
                decide(call, reply)
            }
            (Self::ByResult { needed, .. }, Some(form)) => {
                let requests = [(KEY.to_owned(), InputRequest::Elicitation(form))].into();
                let _ = needed.set(InputRequiredResult::new(Some(requests), Some(tickets.issue(call))));
                Decision::deny(NO_ANSWER)
            }
            (Self::InSession(client), Some(form)) => {
                let reply = tokio::select! {
                    biased;
                    reply = client.answer_to(ServerRequest::ElicitRequest(form)) => reply.ok(),
                    () = tokio::time::sleep(patience(call)) => None,
                    () = closing.cancelled() => None,
                };
                decide(call, &json!(reply))
            }
            _ => {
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

    /// What to send in place of the call's outcome, if the client has yet to ask its user.
    pub(super) fn input_required(&self) -> Option<InputRequiredResult> {
        match self {
            Self::ByResult { needed, .. } => needed.get().cloned(),
            _ => None,
        }
    }
}

fn patience(call: &PendingCall) -> Duration {
    let left = call.expires_at.map(|end| end.duration_since(SystemTime::now()).unwrap_or_default());
    left.unwrap_or(LONGEST_WAIT).min(LONGEST_WAIT)
}

fn form(call: &PendingCall) -> Option<ElicitRequest> {
    let (message, schema) = if call.is_question {
        let arguments: Value = serde_json::from_str(&call.arguments).ok()?;
        let answer = json!({ "answer": { "type": "string", "title": "Answer" } });
        let schema = json!({ "type": "object", "properties": answer, "required": ["answer"] });
        (arguments["question"].as_str()?.to_owned(), schema)
    } else {
        let message = format!("Run {} with these arguments?\n{}", call.name, call.arguments);
        (message, json!({ "type": "object", "properties": {} }))
    };
    let params =
        json!({ "mode": "form", "message": printable(&message).to_string(), "requestedSchema": schema });
    serde_json::from_value(params).ok().map(ElicitRequest::new)
}

fn decide(call: &PendingCall, reply: &Value) -> Decision {
    match (reply["action"].as_str(), call.is_question, reply["content"]["answer"].as_str()) {
        (Some("accept"), false, _) => Decision::approve(),
        (Some("accept"), true, Some(answer)) => Decision::answer(answer),
        (Some("decline"), ..) => Decision::deny("The user declined."),
        _ => Decision::deny(NO_ANSWER),
    }
}

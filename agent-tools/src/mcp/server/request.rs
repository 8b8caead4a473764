//! One request for the catalog's tools: whose it is, and the call that it begins or goes on with.

use std::sync::{Arc, OnceLock};

use agent_core::Catalog;
use agent_core::tool::{Cancel, Decision, PendingCall, ToolErrorKind, Values};
use axum::http::request::Parts;
use rmcp::model::{CallToolRequestParams, CallToolResponse, Tool};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::asking::{self, Asker};
use super::callers::Admission;
use super::connection::Connection;
use super::owner::Owner;
use super::running::{InnerQuestion, Outcome, Pause, Running};
use super::screening::Weight;
use super::tickets::{Answered, Ticket};
use super::{Server, paging, result};
use crate::mcp::wire::sealing::unseal;
use crate::mcp_declaration::declare;

/// Reports beyond this many are dropped while the client is slow to read.
const PROGRESS_BACKLOG: usize = 256;

pub(super) struct Request<'a> {
    server: &'a Arc<Server>,
    connection: &'a Connection,
    context: &'a RequestContext<RoleServer>,
    catalog: Catalog,
    owner: Owner,
    values: Values,
}

/// Among a call's values, so it is dropped only when no body has the call's context any more.
struct InUse {
    _until_dropped: oneshot::Sender<()>,
}

impl<'a> Request<'a> {
    pub(super) fn new(
        server: &'a Arc<Server>,
        connection: &'a Connection,
        context: &'a RequestContext<RoleServer>,
    ) -> Self {
        let http = context.extensions.get::<Parts>();
        let owner = match http {
            Some(http) => Owner::of(http, asking::has_session(context)),
            None => Owner::Connection(connection.id()),
        };
        let own = http.and_then(|http| http.extensions.get::<Values>());
        let values = own.into_iter().fold(server.values.clone(), Values::with_values);
        let values = if server.has_one_client { values } else { owner.label(values) };
        Self { server, connection, context, catalog: server.catalog(), owner, values }
    }

    pub(super) async fn tools(&self) -> Result<Vec<Tool>, ErrorData> {
        let offered = self.catalog.offered_to(&self.values).await.map_err(|error| {
            tracing::error!(
                reference = error.reference(),
                cause = error.cause(),
                "the tools could not be listed"
            );
            ErrorData::internal_error(error.to_string(), None)
        })?;
        let tools = offered.specs().map(declare).collect();
        serde_json::from_value(tools).map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    pub(super) async fn call(&self, mut call: CallToolRequestParams) -> Result<CallToolResponse, ErrorData> {
        let _running = self.server.lifecycle.calls.token();
        let tickets = &self.server.tickets;
        let mut arguments = call.arguments.take().unwrap_or_default();
        let arguments = unseal(&mut arguments).unwrap_or_else(|| Value::Object(arguments).to_string());
        let name = &*call.name;
        let hash = || tickets.hash(name, &arguments);
        let unknown = || ErrorData::invalid_params("This requestState is unknown, used or expired.", None);
        let ticket = call.request_state.as_ref().map(|id| tickets.take(&self.owner, id).ok_or_else(unknown));
        let answered = match ticket.transpose()? {
            None => Vec::new(),
            Some(Ticket::Unstarted { mut answered, question, .. }) => {
                answered.extend(asking::reply_in(&call, None).map(|reply| (question, reply.clone())));
                answered
            }
            // Dropping the question cancels the call.
            Some(Ticket::Parked { request, .. }) if request != hash() || !self.is_offered(name).await => {
                return Err(unknown());
            }
            Some(Ticket::Parked { request, running, question }) => {
                let Some(reply) = asking::reply_in(&call, Some(&question.call)) else {
                    return Ok(self.park(request, running, question));
                };
                let _ = question.answer.send(asking::decide(&question.call, reply));
                return match self.advance(running, hash, None).await {
                    Ok(outcome) => self.respond(name, outcome).await,
                    Err(asks_again) => Ok(asks_again),
                };
            }
        };

        let admission = match self.server.callers.admit(&self.owner, self.weight().unwrap_or(arguments.len()))
        {
            Ok(admission) => admission,
            Err(busy) => return self.respond(name, Err(busy)).await,
        };
        let (running, asker) = self.begin(name.to_owned(), arguments.clone(), answered, admission);
        let advanced = self.advance(running, hash, call.request_state.is_none().then_some(&call)).await;
        // The server may end as soon as this call has, and would leave a form open in the client.
        asker.flush().await;
        match (advanced, asker.input_required()) {
            (Err(asks), _) => Ok(asks),
            (Ok(_), Some(needed)) => Ok(CallToolResponse::InputRequired(needed)),
            (Ok(Err(_)), None) if asker.was_lacking() && !asking::has_session(self.context) => {
                Err(ErrorData::missing_required_client_capability(crate::mcp::with_forms()))
            }
            (Ok(outcome), None) => self.respond(name, outcome).await,
        }
    }

    /// Counts the request against its owner's limits.
    pub(super) fn admit(&self) -> Result<Admission, ErrorData> {
        let admitted = self.server.callers.admit(&self.owner, self.weight().unwrap_or_default());
        admitted.map_err(|busy| ErrorData::internal_error(busy.message().to_owned(), None))
    }

    fn weight(&self) -> Option<usize> {
        let extensions = &self.context.extensions;
        let over_http = || extensions.get::<Parts>()?.extensions.get::<Arc<OnceLock<Weight>>>()?.get();
        extensions.get::<Weight>().or_else(over_http).map(|weight| weight.0)
    }

    fn begin(
        &self,
        name: String,
        arguments: String,
        answered: Vec<Answered>,
        admission: Admission,
    ) -> (Running, Arc<Asker>) {
        let cancel = Cancel::new();
        let gone = Cancel::new();
        let (asker, questions) = Asker::new(self.context, answered, &cancel, &self.owner);
        let asker = Arc::new(asker);
        let (reporter, reports) = mpsc::channel(PROGRESS_BACKLOG);
        let write_time =
            self.catalog.get(&name).filter(|spec| !spec.is_read_only()).map(|spec| spec.timeout());
        let approve = {
            let server = self.server.clone();
            let asker = asker.clone();
            let gone = gone.clone();
            move |call| decide(server.clone(), asker.clone(), gone.clone(), call)
        };
        let work = {
            let catalog = self.catalog.clone();
            let values = self.values.clone();
            let cancel = cancel.clone();
            let calls = self.server.lifecycle.calls.clone();
            async move {
                let _running = calls.token();
                let (in_use, released) = oneshot::channel();
                let call = catalog.call(&name, &arguments).with_values(&values).cancel_on(&cancel);
                let call =
                    call.with(InUse { _until_dropped: in_use }).in_order(&admission.order).approve(approve);
                let outcome = call.on_progress(move |progress| drop(reporter.try_send(progress))).await;
                // A `&mut self` body goes on after it was cancelled, and the server's end has to wait for it.
                if let Some(time) = write_time.filter(|_| cancel.is_cancelled()) {
                    calls.spawn(async move {
                        let _admission = admission;
                        let _ = timeout(time, released).await;
                    });
                }
                outcome
            }
        };
        let writes = write_time.is_some();
        (Running { work: Box::pin(work), is_spawned: false, cancel, gone, writes, reports, questions }, asker)
    }

    /// Serves this request of a call. `hash` is that by which the next one is known. `first` is a
    /// request that follows no question, and may bring the answer to a form that the client knows by name.
    async fn advance(
        &self,
        mut running: Running,
        hash: impl FnOnce() -> u64,
        mut first: Option<&CallToolRequestParams>,
    ) -> Result<Outcome, CallToolResponse> {
        loop {
            let question =
                match running.advance(self.context, self.connection, &self.server.lifecycle.overdue).await {
                    Pause::Ended(outcome) => return Ok(outcome),
                    Pause::Asks(question) => question,
                };
            let is_named = question.call.form.as_ref().is_some_and(|form| form.name.is_some());
            let decision = match first.take().and_then(|first| asking::reply_in(first, Some(&question.call)))
            {
                Some(reply) if is_named => asking::decide(&question.call, reply),
                _ if self.server.tickets.has_room_to_park(&self.owner) => {
                    return Err(self.park(hash(), running, question));
                }
                _ => Decision::deny("Too many calls wait for a person. Try later."),
            };
            let _ = question.answer.send(decision);
        }
    }

    fn park(&self, request: u64, running: Running, question: InnerQuestion) -> CallToolResponse {
        let call = question.call.clone();
        let ticket = Ticket::Parked { request, running: running.spawned(), question };
        CallToolResponse::InputRequired(asking::input_required(
            &call,
            self.server.tickets.issue(&self.owner, ticket),
        ))
    }

    async fn respond(&self, name: &str, outcome: Outcome) -> Result<CallToolResponse, ErrorData> {
        let spec = self.catalog.get(name);
        let outcome = outcome
            .and_then(|output| spec.and_then(|spec| paging::refusal(&output, spec)).map_or(Ok(output), Err));
        let error = match outcome {
            Ok(output) => {
                let schema = spec.and_then(|spec| spec.output_schema());
                return Ok(CallToolResponse::Complete(result::success(&output, schema).await));
            }
            Err(error) => error,
        };
        self.server.on_error.iter().for_each(|receive| receive(name, &error));
        // The protocol counts an unknown tool among its own errors.
        if error.kind() == ToolErrorKind::NotFound && !self.is_offered(name).await {
            return Err(ErrorData::invalid_params(error.to_string(), None));
        }
        Ok(CallToolResponse::Complete(result::failure(&error)))
    }

    async fn is_offered(&self, name: &str) -> bool {
        self.catalog.offered_to(&self.values).await.is_ok_and(|offered| offered.get(name).is_some())
    }
}

async fn decide(server: Arc<Server>, asker: Arc<Asker>, gone: Cancel, call: PendingCall) -> Decision {
    if server.approves_all && !call.is_question {
        return Decision::approve();
    }
    let closing = async {
        tokio::select! {
            () = server.lifecycle.closing.cancelled() => {}
            () = gone.cancelled() => {}
        }
    };
    asker.ask(&call, &server.tickets, closing).await
}

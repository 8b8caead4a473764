//! Answers `tools/list` and `tools/call`.

use std::sync::Arc;

use agent_core::tool::{Cancel, Decision, PendingCall, ToolErrorKind, Values};
use axum::http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ListToolsResult, PaginatedRequestParams, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::{mpsc, watch};

use super::asking::{self, Asker};
use super::running::{InnerQuestion, Outcome, Pause, Running};
use super::tickets::{Answered, Ticket, Tickets};
use super::{Server, arguments, result};
use crate::mcp_declaration::declare;

/// Reports beyond this many are dropped while the client is slow to read.
const PROGRESS_BACKLOG: usize = 256;

#[derive(Clone)]
pub(super) struct Handler(Arc<Shared>);

pub(super) struct Shared {
    pub(super) server: Server,
    /// Thrown when no more input will be read.
    pub(super) closing: Cancel,
    /// Each running call holds a receiver.
    pub(super) calls: watch::Sender<()>,
    tickets: Tickets,
}

impl std::ops::Deref for Handler {
    type Target = Shared;

    fn deref(&self) -> &Shared {
        &self.0
    }
}

impl Handler {
    pub(super) fn new(server: Server) -> Self {
        let calls = watch::Sender::new(());
        Self(Arc::new(Shared { server, closing: Cancel::new(), calls, tickets: Tickets::default() }))
    }

    async fn decide(self, asker: Arc<Asker>, call: PendingCall) -> Decision {
        if self.server.approves_all && !call.is_question {
            return Decision::approve();
        }
        asker.ask(&call, &self.tickets, &self.closing).await
    }

    fn values(&self, context: &RequestContext<RoleServer>) -> Values {
        let own = context.extensions.get::<Parts>().and_then(|http| http.extensions.get::<Values>());
        own.into_iter().fold(self.server.values.clone(), Values::with_values)
    }

    fn begin(
        &self,
        name: String,
        arguments: String,
        answered: Vec<Answered>,
        context: &RequestContext<RoleServer>,
    ) -> (Running, Arc<Asker>) {
        let cancel = Cancel::new();
        let (asker, questions) = Asker::new(context, answered, &cancel);
        let asker = Arc::new(asker);
        let (reporter, reports) = mpsc::channel(PROGRESS_BACKLOG);
        let work = {
            let handler = self.clone();
            let asker = asker.clone();
            let values = self.values(context);
            let cancel = cancel.clone();
            async move {
                let _running = handler.calls.subscribe();
                let approver = handler.clone();
                let call =
                    handler.server.catalog.call(&name, &arguments).with_values(&values).cancel_on(&cancel);
                call.on_progress(move |progress| drop(reporter.try_send(progress)))
                    .approve(move |call| approver.clone().decide(asker.clone(), call))
                    .await
            }
        };
        (Running { work: Box::pin(work), is_spawned: false, cancel, reports, questions }, asker)
    }

    /// Serves one request of a call. `request` is the hash by which the next one is known.
    async fn advance(
        &self,
        mut running: Running,
        request: impl FnOnce() -> u64,
        context: &RequestContext<RoleServer>,
    ) -> Result<Outcome, CallToolResponse> {
        loop {
            match running.advance(context).await {
                Pause::Ended(outcome) => return Ok(outcome),
                Pause::Asks(question) if self.tickets.has_room_to_park() => {
                    return Err(self.park(request(), running, question));
                }
                Pause::Asks(question) => {
                    let _ =
                        question.answer.send(Decision::deny("Too many calls wait for a person. Try later."));
                }
            }
        }
    }

    fn park(&self, request: u64, running: Running, question: InnerQuestion) -> CallToolResponse {
        let call = question.call.clone();
        let ticket = self.tickets.issue(Ticket::Parked { request, running: running.spawned(), question });
        CallToolResponse::InputRequired(asking::input_required(&call, ticket))
    }

    async fn respond(
        &self,
        name: &str,
        outcome: Outcome,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Server { catalog, on_error, .. } = &self.server;
        let error = match outcome {
            Ok(output) => {
                let schema = catalog.get(name).and_then(|spec| spec.output_schema());
                return Ok(CallToolResponse::Complete(result::success(&output, schema).await));
            }
            Err(error) => error,
        };
        on_error.iter().for_each(|receive| receive(name, &error));
        // The protocol counts an unknown tool among its own errors.
        if error.kind() == ToolErrorKind::NotFound && !self.is_offered(name, context) {
            return Err(ErrorData::invalid_params(error.to_string(), None));
        }
        Ok(CallToolResponse::Complete(result::failure(&error)))
    }

    fn is_offered(&self, name: &str, context: &RequestContext<RoleServer>) -> bool {
        self.server.catalog.offered_to(&self.values(context)).get(name).is_some()
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        self.server.info.clone()
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if page.and_then(|page| page.cursor).is_some_and(|cursor| !cursor.is_empty()) {
            return Err(ErrorData::invalid_params("Unknown cursor: all tools are on the first page.", None));
        }
        let offered = self.server.catalog.offered_to(&self.values(&context));
        let tools = serde_json::from_value(offered.specs().map(declare).collect());
        tools
            .map(ListToolsResult::with_all_items)
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    async fn call_tool(
        &self,
        mut request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let _running = self.calls.subscribe();
        let arguments = arguments::unseal(request.arguments.take());
        let name = &*request.name;
        let hash = || self.tickets.hash(name, &arguments);
        let unknown = || ErrorData::invalid_params("This requestState is unknown, used or expired.", None);
        let ticket = request.request_state.as_ref().map(|id| self.tickets.take(id).ok_or_else(unknown));
        let reply = asking::reply_in(&request);
        let answered = match ticket.transpose()? {
            None => Vec::new(),
            Some(Ticket::Unstarted { mut answered, question, .. }) => {
                answered.extend(reply.map(|reply| (question, reply.clone())));
                answered
            }
            // Dropping the question cancels the call.
            Some(Ticket::Parked { request, .. }) if request != hash() || !self.is_offered(name, &context) => {
                return Err(unknown());
            }
            Some(Ticket::Parked { request, running, question }) => {
                let Some(reply) = reply else { return Ok(self.park(request, running, question)) };
                let _ = question.answer.send(asking::decide(&question.call, reply));
                return match self.advance(running, hash, &context).await {
                    Ok(outcome) => self.respond(name, outcome, &context).await,
                    Err(asks_again) => Ok(asks_again),
                };
            }
        };

        let (running, asker) = self.begin(name.to_owned(), arguments.clone(), answered, &context);
        let advanced = self.advance(running, hash, &context).await;
        // The server may end as soon as this call has, and would leave a form open in the client.
        asker.flush().await;
        match (advanced, asker.input_required()) {
            (Err(asks), _) => Ok(asks),
            (Ok(_), Some(needed)) => Ok(CallToolResponse::InputRequired(needed)),
            (Ok(outcome), None) => self.respond(name, outcome, &context).await,
        }
    }
}

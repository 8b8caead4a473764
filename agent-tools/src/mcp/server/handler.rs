//! Answers `tools/list` and `tools/call`.

use std::sync::Arc;

use agent_core::tool::{Cancel, Decision, PendingCall, Progress, Values};
use axum::http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::{mpsc, watch};

use super::asking::{Asker, Tickets};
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
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        self.server.info.clone()
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if page.and_then(|page| page.cursor).is_some_and(|cursor| !cursor.is_empty()) {
            return Err(ErrorData::invalid_params("Unknown cursor: all tools are on the first page.", None));
        }
        let tools = serde_json::from_value(self.server.catalog.specs().map(declare).collect());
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
        let Server { catalog, values, on_error, .. } = &self.server;
        let arguments = arguments::unseal(request.arguments.take());
        let asker = Arc::new(Asker::new(&request, &context, &self.tickets)?);
        let (cancel, finished) = (Cancel::new(), Cancel::new());
        let (reporter, reports) = mpsc::channel(PROGRESS_BACKLOG);

        let (handler, approver) = (self.clone(), asker.clone());
        let mut call = catalog
            .call(&request.name, &arguments)
            .with_values(values)
            .cancel_on(&cancel)
            .on_progress(move |progress| drop(reporter.try_send(progress)))
            .approve(move |call| handler.clone().decide(approver.clone(), call));
        if let Some(own) = context.extensions.get::<Parts>().and_then(|http| http.extensions.get::<Values>())
        {
            call = call.with_values(own);
        }
        let work = async {
            let mut call = call.into_future();
            let outcome = match context.ct.run_until_cancelled(&mut call).await {
                Some(outcome) => outcome,
                None => {
                    cancel.cancel();
                    call.await
                }
            };
            finished.cancel();
            outcome
        };
        let (outcome, ()) = tokio::join!(work, forward(reports, &finished, &context));
        // The server may end as soon as this call has, and would leave a form open in the client.
        asker.flush().await;

        if let Some(needed) = asker.input_required() {
            return Ok(CallToolResponse::InputRequired(needed));
        }
        if let (Err(error), Some(receive)) = (&outcome, on_error) {
            receive(&request.name, error);
        }
        Ok(CallToolResponse::Complete(match (outcome, catalog.get(&request.name)) {
            (Ok(output), spec) => result::success(&output, spec.and_then(|spec| spec.output_schema())).await,
            (Err(error), Some(_)) => result::failure(&error),
            // The protocol counts an unknown tool among its own errors.
            (Err(error), None) => return Err(ErrorData::invalid_params(error.to_string(), None)),
        }))
    }
}

/// Sends every report that was made before the call finished, so that none follows the result.
async fn forward(
    mut reports: mpsc::Receiver<Progress>,
    finished: &Cancel,
    context: &RequestContext<RoleServer>,
) {
    let Some(token) = context.meta.get_progress_token() else { return };
    let mut last: Option<f64> = None;
    loop {
        let report = tokio::select! {
            biased;
            Some(report) = reports.recv() => report,
            () = finished.cancelled() => return,
        };
        let done = report.steps.map_or(last.map_or(1.0, |last| last.floor() + 1.0), |(done, _)| done as f64);
        // The protocol wants every report to be further along than the last.
        let done = last.map_or(done, |last| done.max(last.next_up()));
        last = Some(done);
        let mut params = ProgressNotificationParam::new(token.clone(), done);
        params.total = report.steps.map(|(_, total)| total as f64);
        params.message = Some(report.message).filter(|message| !message.is_empty());
        if context.peer.notify_progress(params).await.is_err() {
            return;
        }
    }
}

//! What one call of the model, and the calls that it leads to, have of their run.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::time::Instant;
use tracing::Instrument;

use super::env::RunEnv;
use super::event::Event;
use super::telemetry;
use crate::BoxFuture;
use crate::catalog::{Effect, InnerCall, RunHandle};
use crate::id::Id;
use crate::message::ToolCall;
use crate::run::{CallRecord, CallRequest, Fact, Finished, FullResult, InnerCalls, InnerDecision, State};
use crate::tool::{Decided, Outcome, PendingCall, ToolError};

pub(super) struct CallHandle {
    pub(super) env: Arc<RunEnv>,
    run: Id,
    position: usize,
    cycle: usize,
    records_content: bool,
    paged: Option<FullResult>,
    progress: Mutex<CallProgress>,
}

/// What the call leaves for its run.
pub(super) struct CallProgress {
    pub(super) inner_calls: InnerCalls,
    pub(super) effect: Option<Effect>,
    /// How far the agent that the model asked has come.
    pub(super) delegated: Option<Box<State>>,
    pub(super) is_parked: bool,
}

impl CallHandle {
    pub(super) fn new(env: &Arc<RunEnv>, run: Id, request: &mut CallRequest, records_content: bool) -> Self {
        let inner_calls = InnerCalls::new(request);
        let progress =
            CallProgress { inner_calls, effect: None, delegated: request.delegated.take(), is_parked: false };
        Self {
            env: env.clone(),
            run,
            position: request.position,
            cycle: request.cycle,
            records_content,
            paged: request.paged.take(),
            progress: Mutex::new(progress),
        }
    }

    pub(super) fn progress(&self) -> MutexGuard<'_, CallProgress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn make(&self, inner: InnerCall<'_>) -> Outcome {
        let spec = &inner.entry.spec;
        let number = self.progress().inner_calls.admit(spec.after())?;
        let outer_id = inner.outer.call_id().unwrap_or_default();
        let outer_name = inner.outer.link().map_or("", |link| link.entry.spec.name());
        let call = ToolCall::new(format!("{outer_id}/{number}"), spec.name(), inner.arguments);
        let events = self.env.events.nested(outer_id, outer_name);
        events.send(|| Event::CallStarted(call.clone())).await;

        let span = telemetry::call_span(spec, &call, self.records_content);
        let began = Instant::now();
        let (outcome, decided) = inner.make(&call.id).instrument(span.clone()).await;
        let time = began.elapsed();
        telemetry::call_ended(&span, spec, &outcome, time, self.records_content);
        if outcome.is_ok() {
            self.progress().inner_calls.succeed(spec.name());
        }
        let finished = || Finished { outcome: outcome.clone(), time, effect: None, hides_edit: false };
        events.send(|| Event::CallFinished(CallRecord::new(call, finished(), decided, self.cycle))).await;
        outcome
    }
}

impl RunHandle for CallHandle {
    fn call_inner<'a>(&'a self, call: InnerCall<'a>) -> BoxFuture<'a, Outcome> {
        Box::pin(self.make(call))
    }

    fn record<'a>(
        &'a self,
        call: &'a PendingCall,
        decided: &'a Decided,
    ) -> BoxFuture<'a, Result<(), ToolError>> {
        Box::pin(async move {
            let shown = ToolCall::new(&call.id, &call.name, &call.arguments);
            let decision = InnerDecision { call: shown, decided: decided.clone() };
            if let Some(journal) = &self.env.journal {
                let fact = Fact::InnerDecided { call: self.position, decision: decision.clone() };
                journal.record(self.run, &fact).await.map_err(ToolError::hidden)?;
            }
            self.progress().inner_calls.decide(decision);
            self.env.pass_decision_up(call, decided).await
        })
    }

    fn effect(&self, effect: Effect) {
        self.progress().effect = Some(effect);
    }

    fn full_result(&self, id: &str) -> Option<(Arc<str>, usize)> {
        self.paged
            .as_ref()
            .filter(|result| result.id == id)
            .map(|result| (result.whole.clone(), result.page_size))
    }

    fn is_parked(&self) -> bool {
        self.progress().is_parked
    }
}

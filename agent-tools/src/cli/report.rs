//! A run as `--json` prints it.

use std::ops::Not;
use std::time::SystemTime;

use agent_core::ToolError;
use agent_core::agent::{self, CallRecord, CallStatus, Metrics, RunError, RunResult, Stop};
use agent_core::message::{Citation, ToolCall};
use agent_core::tool::{Form, PendingCall};
use jiff::Timestamp;
use serde::Serialize;

use super::output::Embedded;

#[derive(Serialize)]
pub(super) struct Report<'a> {
    output: &'a str,
    stop: Stop,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    run_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pending: Vec<Open<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    in_flight: Vec<Open<'a>>,
    tool_calls: Vec<Call<'a>>,
    metrics: Metrics,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    citations: &'a [Citation],
}

#[derive(Serialize)]
struct Call<'a> {
    id: &'a str,
    name: &'a str,
    arguments: Embedded<'a>,
    iteration: usize,
    status: CallStatus,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a ToolError>,
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<Decided<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    inner_decisions: Vec<InnerDecision<'a>>,
}

#[derive(Serialize)]
struct InnerDecision<'a> {
    #[serde(flatten)]
    call: Open<'a>,
    decision: Decided<'a>,
}

#[derive(Serialize)]
struct Decided<'a> {
    approved: bool,
    #[serde(skip_serializing_if = "Not::not")]
    always: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    edited_arguments: Option<Embedded<'a>>,
    by: Option<&'a str>,
    at: Timestamp,
}

/// A call that has no result yet.
#[derive(Serialize)]
struct Open<'a> {
    id: &'a str,
    name: &'a str,
    arguments: Embedded<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    preview: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    form: Option<&'a Form>,
    #[serde(skip_serializing_if = "Not::not")]
    external: bool,
}

impl<'a> Decided<'a> {
    fn of(agent::Decided { decision, at, .. }: &'a agent::Decided) -> Self {
        Self {
            approved: decision.is_approval(),
            always: decision.is_always(),
            edited_arguments: decision.edited_arguments().map(Embedded::parse),
            by: decision.decided_by(),
            at: timestamp(*at),
        }
    }
}

impl<'a> Open<'a> {
    fn of(ToolCall { id, name, arguments, .. }: &'a ToolCall) -> Self {
        let arguments = Embedded::parse(arguments);
        Self {
            id,
            name,
            arguments,
            expires_at: None,
            reason: None,
            preview: None,
            form: None,
            external: false,
        }
    }

    fn pending(call: &'a PendingCall) -> Self {
        Self {
            id: &call.id,
            name: &call.name,
            arguments: Embedded::parse(&call.arguments),
            expires_at: call.expires_at.map(timestamp),
            reason: call.reason.as_deref(),
            preview: call.preview.as_deref(),
            form: call.form.as_ref(),
            external: call.is_external,
        }
    }
}

pub(super) fn timestamp(time: SystemTime) -> Timestamp {
    time.try_into().unwrap_or(Timestamp::MAX)
}

impl<'a> Report<'a> {
    pub(super) fn of(outcome: &'a Result<RunResult, RunError>) -> Self {
        let result = outcome.as_ref().unwrap_or_else(RunError::partial);
        let call = |call: &'a CallRecord| Call {
            id: &call.id,
            name: &call.name,
            arguments: Embedded::parse(&call.arguments),
            iteration: call.iteration,
            status: call.status,
            error: call.outcome.as_ref().err(),
            decision: call.decided.as_ref().map(Decided::of),
            inner_decisions: call
                .inner_decisions
                .iter()
                .map(|inner| InnerDecision {
                    call: Open::of(&inner.call),
                    decision: Decided::of(&inner.decided),
                })
                .collect(),
        };
        Self {
            output: &result.output,
            stop: result.stop,
            error: outcome.as_ref().err().map(ToString::to_string),
            run_id: Some(&result.run_id),
            pending: result.pending.iter().map(Open::pending).collect(),
            in_flight: result.in_flight.iter().map(Open::of).collect(),
            tool_calls: result.tool_calls.iter().map(call).collect(),
            metrics: result.metrics.clone(),
            citations: &result.citations,
        }
    }

    pub(super) fn unstarted(error: &impl ToString) -> Self {
        let error = Some(error.to_string());
        let metrics = Metrics::default();
        Self {
            output: "",
            stop: Stop::Failed,
            error,
            run_id: None,
            pending: Vec::new(),
            in_flight: Vec::new(),
            tool_calls: Vec::new(),
            metrics,
            citations: &[],
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pending_call_has_its_form() {
        let form = json!({ "message": "How many?", "schema": { "properties": { "answer": {} } } });
        let call = json!({ "id": "c", "name": "ship", "arguments": "{}", "is_question": true, "form": form });
        let call: PendingCall = serde_json::from_value(call).unwrap();
        assert_eq!(json!(Open::pending(&call))["form"], form);
    }
}

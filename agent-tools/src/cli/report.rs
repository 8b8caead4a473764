//! A run as `--json` prints it.

use std::time::SystemTime;

use agent_core::ToolError;
use agent_core::agent::{CallRecord, CallStatus, Metrics, RunError, RunResult, Stop};
use agent_core::message::Citation;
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
}

#[derive(Serialize)]
struct Decided<'a> {
    approved: bool,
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
            decision: call.decided.as_ref().map(|decided| Decided {
                approved: decided.decision.is_approval(),
                edited_arguments: decided.decision.edited_arguments().map(Embedded::parse),
                by: decided.decision.decided_by(),
                at: timestamp(decided.at),
            }),
        };
        let open = |id, name, arguments, expires_at: Option<SystemTime>| Open {
            id,
            name,
            arguments: Embedded::parse(arguments),
            expires_at: expires_at.map(timestamp),
        };
        Self {
            output: &result.output,
            stop: result.stop,
            error: outcome.as_ref().err().map(ToString::to_string),
            run_id: Some(&result.run_id),
            pending: result
                .pending
                .iter()
                .map(|call| open(&call.id, &call.name, &call.arguments, call.expires_at))
                .collect(),
            in_flight: result
                .in_flight
                .iter()
                .map(|call| open(&call.id, &call.name, &call.arguments, None))
                .collect(),
            tool_calls: result.tool_calls.iter().map(call).collect(),
            metrics: result.metrics.clone(),
            citations: &result.citations,
        }
    }

    pub(super) fn unstarted(error: &impl ToString) -> Self {
        let (error, metrics) = (Some(error.to_string()), Metrics::default());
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

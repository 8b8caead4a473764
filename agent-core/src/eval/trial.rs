//! One run of one case.

use std::collections::HashMap;
use std::future::ready;
use std::sync::Arc;

use agent_text::terminal::one_line;
use serde::{Deserialize, Serialize};

use super::score::{Call, Confusion};
use super::stand_in::{Watch, json_or_text};
use super::tools::Tools;
use crate::agent::{CallRecord, Run, RunError, RunErrorKind, RunResult, Stop};
use crate::model::{ModelErrorKind, Usage};

/// A scored run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Trial {
    /// Empty if it passed.
    pub(super) faults: Vec<String>,
    pub(super) calls: Vec<Call>,
    pub(super) answer: String,
    pub(super) usage: Usage,
    pub(super) confusions: Vec<Confusion>,
    pub(super) skipped_writes: usize,
    pub(super) failed_calls: usize,
}

/// Why a run says nothing about its case, and is left for the next time.
pub(super) enum Unscored {
    Cancelled,
    /// The provider is away or overloaded, so other runs may yet succeed.
    Outage(RunError),
    /// Every other run would fail in the same way.
    Fatal(RunError),
}

pub(super) async fn run_trial(run: Run<'static>, watch: Arc<Watch>) -> Result<Trial, Unscored> {
    let approver = watch.clone();
    let run = run.with(watch.clone()).approve(move |call| ready(approver.approves(&call)));
    match run.await {
        Ok(RunResult { stop: Stop::Cancelled, .. }) => Err(Unscored::Cancelled),
        Ok(result) if result.stop == Stop::Finished => Ok(scored(&watch, &result, None)),
        Ok(result) => Ok(scored(&watch, &result, Some(format!("the run stopped because {}", result.stop)))),
        Err(error) => match error.kind() {
            RunErrorKind::Model(cause) => match cause.kind() {
                ModelErrorKind::Configuration | ModelErrorKind::Authentication => Err(Unscored::Fatal(error)),
                ModelErrorKind::RateLimit | ModelErrorKind::Unavailable | ModelErrorKind::Timeout => {
                    Err(Unscored::Outage(error))
                }
                ModelErrorKind::ContextOverflow
                | ModelErrorKind::Refusal
                | ModelErrorKind::BadRequest
                | ModelErrorKind::BadResponse => {
                    let fault = format!("the run failed: {}", one_line(&error.to_string(), 500));
                    Ok(scored(&watch, error.partial(), Some(fault)))
                }
            },
            _ => Err(Unscored::Fatal(error)),
        },
    }
}

fn scored(watch: &Watch, result: &RunResult, fault: Option<String>) -> Trial {
    let Watch { case, tools, .. } = watch;
    let seen = std::mem::take(&mut *watch.seen());
    let mut calls = in_order_made(seen.calls, &result.tool_calls, tools);
    let is_named = |name: &str| case.expected().iter().chain(&case.forbid).any(|call| call.name == name);
    calls.retain(|call| !tools.is_incidental(&call.name) || is_named(&call.name));
    let verdict = case.judge_calls(&calls);
    let of_answer: Vec<String> = match fault {
        Some(fault) => vec![fault],
        None => case.judge_answer(&result.output).collect(),
    };
    Trial {
        faults: [verdict.faults, of_answer].concat(),
        calls,
        answer: result.output.clone(),
        usage: result.metrics.usage,
        confusions: verdict.confusions,
        skipped_writes: seen.skipped_writes,
        failed_calls: seen.failed_calls,
    }
}

/// The hook hears of calls as they end, and not of those that the loop turns away itself. The run's records
/// have the model's order, but not the calls of its scripts and agents, which end before the call that led to them.
fn in_order_made(seen: Vec<(String, Call)>, records: &[CallRecord], tools: &Tools) -> Vec<Call> {
    let mut unseen: HashMap<(&str, &str), usize> = records
        .iter()
        .enumerate()
        .map(|(position, record)| ((&*record.id, &*record.name), position))
        .collect();
    let mut placed = Vec::new();
    let mut position = records.len();
    for (id, call) in seen.into_iter().rev() {
        let own = unseen.get(&(&*id, &*call.name)).copied();
        if let Some(own) = own {
            unseen.remove(&(&*records[own].id, &*records[own].name));
            position = own;
        }
        placed.push((position, own.is_none(), call));
    }
    placed.reverse();
    for position in unseen.into_values() {
        let record = &records[position];
        let call = Call {
            refusal: record.outcome.as_ref().err().map(|error| error.message().to_owned()),
            may_write: tools.may_write(&record.name),
            ..Call::new(&record.name, json_or_text(&record.arguments))
        };
        placed.push((position, false, call));
    }
    placed.sort_by_key(|(position, is_inner, _)| (*position, *is_inner));
    placed.into_iter().map(|(.., call)| call).collect()
}

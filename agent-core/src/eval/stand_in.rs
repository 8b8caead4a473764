//! The hook that keeps writes from running, gives a case's results, and notes every call.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use super::case::{Case, Expected};
use super::score::Call;
use super::tools::Tools;
use crate::agent::{Body, Flow, Hook, RunInfo};
use crate::tool::{Outcome, PendingCall, ToolError, ToolErrorKind, ToolOutput, ToolSpec};

/// What the user lets run for real.
#[derive(Clone, Debug, Default)]
pub(super) struct Allowed {
    pub(super) all_writes: bool,
    pub(super) tools: BTreeSet<String>,
    /// Whether a call that does run may be approved with nobody asked.
    pub(super) approval: bool,
}

/// What the hook knows of one run, which has it as a value.
pub(super) struct Watch {
    pub(super) case: Arc<Case>,
    pub(super) tools: Arc<Tools>,
    allowed: Allowed,
    seen: Mutex<Seen>,
}

#[derive(Default)]
pub(super) struct Seen {
    /// With their ids, in the order that they ended.
    pub(super) calls: Vec<(String, Call)>,
    /// The calls that may write, were not run, and had no result in the case.
    pub(super) skipped_writes: usize,
    /// The calls that ran for real and failed, other than for their arguments.
    pub(super) failed_calls: usize,
    /// The positions of the expected calls whose results have been given.
    given: BTreeSet<usize>,
    /// By tool and arguments, whether a call would run for real. An approver is told no more than those.
    is_real: HashMap<(String, String), bool>,
}

pub(super) struct StandIn;

impl Watch {
    pub(super) fn new(case: Arc<Case>, tools: Arc<Tools>, allowed: Allowed) -> Self {
        Self { case, tools, allowed, seen: Mutex::default() }
    }

    pub(super) fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An approval costs nothing where no body will run.
    pub(super) fn approves(&self, call: &PendingCall) -> bool {
        let key = (call.name.clone(), call.arguments.clone());
        self.allowed.approval || (call.form.is_none() && self.seen().is_real.get(&key) == Some(&false))
    }

    fn may_run(&self, tool: &ToolSpec) -> bool {
        tool.is_read_only()
            || self.allowed.all_writes
            || self.allowed.tools.contains(tool.name())
            || self.tools.is_agent(tool.name())
    }

    /// The expected calls that have a result for this one, with their positions.
    fn results_for(&self, call: &PendingCall) -> Vec<(usize, &Value)> {
        let call = parsed(call);
        let fitting = |(_, expected): &(usize, &Expected)| expected.fits(&call);
        let expected = self.case.expected().iter().enumerate().filter(fitting);
        expected.filter_map(|(position, expected)| Some((position, expected.result.as_ref()?))).collect()
    }

    /// Equal calls get the case's results in turn, and then the last one again.
    fn give_result(&self, call: &PendingCall) -> Option<Outcome> {
        let results = self.results_for(call);
        let mut seen = self.seen();
        let unused = results.iter().find(|(position, _)| seen.given.insert(*position));
        Some(match unused.or(results.last())? {
            (_, Value::String(text)) => Ok(ToolOutput::text(text)),
            (_, result) => ToolOutput::json(result),
        })
    }

    fn note(&self, call: &PendingCall, tool: &ToolSpec, outcome: &Outcome) {
        let error = outcome.as_ref().err();
        let refusal = error.filter(|error| error.kind() == ToolErrorKind::InvalidInput);
        // A script that is allowed to run is judged by the calls that it makes.
        let only_leads_on = self.tools.is_agent(tool.name())
            || (self.allowed.tools.contains(tool.name()) && !tool.callees.is_empty());
        let made = Call {
            refusal: refusal.map(|error| error.message().to_owned()),
            may_write: !tool.is_read_only() && !only_leads_on,
            ..parsed(call)
        };
        self.seen().calls.push((call.id.clone(), made));
    }
}

fn parsed(call: &PendingCall) -> Call {
    Call::new(&call.name, json_or_text(&call.arguments))
}

pub(super) fn json_or_text(arguments: &str) -> Value {
    serde_json::from_str(arguments).unwrap_or_else(|_| arguments.into())
}

fn watched<'a>(run: &RunInfo<'a>) -> Option<(&'a Watch, &'a ToolSpec)> {
    Some((run.get::<Arc<Watch>>()?, run.tool()?))
}

impl Hook for StandIn {
    async fn before_tool(&self, call: &mut PendingCall, run: &RunInfo<'_>) -> Flow {
        let Some((watch, tool)) = watched(run) else { return Flow::Continue };
        let has_result = !watch.results_for(call).is_empty();
        let may_run = watch.may_run(tool);
        let key = (call.name.clone(), call.arguments.clone());
        *watch.seen().is_real.entry(key).or_default() |= may_run && !has_result;
        // `validate` and `one_of` are checked with the body, or else before a person is asked. So asking
        // has the model refused where it really would be. A case that gives a result vouches for the call.
        if has_result || may_run { Flow::Continue } else { Flow::Ask("It will not be run.".into()) }
    }

    async fn around_tool(&self, body: Body<'_>, run: &RunInfo<'_>) -> Outcome {
        let (watch, tool) = watched(run).ok_or_else(|| ToolError::hidden("a call left its evaluation"))?;
        if let Some(outcome) = watch.give_result(body.call()) {
            return outcome;
        }
        if watch.may_run(tool) {
            let outcome = body.await;
            let has_failed = outcome.as_ref().is_err_and(|error| error.kind() != ToolErrorKind::InvalidInput);
            watch.seen().failed_calls += usize::from(has_failed);
            return outcome;
        }
        watch.seen().skipped_writes += 1;
        ToolOutput::json(&json!({ "status": "done" }))
    }

    async fn after_tool(&self, call: &PendingCall, outcome: &mut Outcome, run: &RunInfo<'_>) -> Flow {
        let Some((watch, tool)) = watched(run) else { return Flow::Continue };
        // An external call has no body to stand in for, and no run here can wait for it.
        let is_unanswered = |error: &ToolError| error.kind() == ToolErrorKind::NotAvailable;
        if tool.is_external()
            && outcome.as_ref().is_err_and(is_unanswered)
            && let Some(result) = watch.give_result(call)
        {
            *outcome = result;
        }
        watch.note(call, tool, outcome);
        Flow::Continue
    }

    /// So that a missing `#[context]` value fails the evaluation, and not each of its calls.
    fn only_watches(&self) -> bool {
        true
    }
}

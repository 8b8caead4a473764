//! One call of the open turn, and how it goes from one phase to the next.

use serde::{Deserialize, Serialize};

use super::{CallPolicy, CallRecord, Finished, InnerDecision, State};
use crate::message::{ToolCall, ToolResult};
use crate::tool::{Decided, Decision, Outcome, PendingCall, ToolError};
use crate::version::is_default;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub(crate) call: ToolCall,
    #[serde(rename = "rule")]
    pub(crate) policy: CallPolicy,
    pub(crate) phase: Phase,
    /// What a person is, or was last, asked.
    pub(super) request: Option<PendingCall>,
    pub(super) decided: Option<Decided>,
    /// The run of the agent that this call asked.
    pub(super) delegated: Option<Box<State>>,
    /// An earlier driver may have begun its body.
    was_lost: bool,
    /// The hooks whose `Ask` the request puts, or has put.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) askers: Vec<String>,
    /// The arguments that the hooks passed before the call's turn came.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) cleared: Option<String>,
    /// What was given from outside, until the hooks have seen it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) result: Option<Outcome>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) inner_decisions: Vec<InnerDecision>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Phase {
    Queued,
    /// Its turn has not come, and it is being found out whether it needs a person.
    Screening,
    Running,
    /// For a decision about this call, or for its result if it is external.
    Waiting,
    /// For a decision inside the agent that it asked.
    Parked,
    Done(Finished),
}

impl Slot {
    pub(super) fn new(call: ToolCall, admission: Result<CallPolicy, ToolError>) -> Self {
        let (policy, phase) = match admission {
            Ok(policy) => (policy, Phase::Queued),
            Err(error) => (CallPolicy::default(), Phase::Done(error.into())),
        };
        Self {
            call,
            policy,
            phase,
            request: None,
            decided: None,
            delegated: None,
            was_lost: false,
            askers: Vec::new(),
            cleared: None,
            result: None,
            inner_decisions: Vec::new(),
        }
    }

    pub(crate) fn is_done(&self) -> bool {
        matches!(self.phase, Phase::Done(_))
    }

    /// Whether a driver owes the machine a fact about it.
    pub(crate) fn is_at_work(&self) -> bool {
        matches!(self.phase, Phase::Running | Phase::Screening)
    }

    pub(super) fn is_to_be_screened(&self) -> bool {
        self.policy.asks_early && self.request.is_none()
    }

    /// What the call waits for an answer to, if it waits.
    pub(crate) fn open_request(&self) -> Option<&PendingCall> {
        self.request.as_ref().filter(|_| matches!(self.phase, Phase::Waiting))
    }

    /// As a person or the hooks last saw them.
    pub(super) fn arguments(&self) -> &str {
        let shown = self.request.as_ref().map(|request| &request.arguments);
        shown.or(self.cleared.as_ref()).unwrap_or(&self.call.arguments)
    }

    /// `is_approved` says that a person has approved the tool for good, so its body may begin unasked.
    pub(super) fn begin(&mut self, is_approved: bool) {
        if matches!(self.phase, Phase::Queued) {
            self.phase = Phase::Running;
            self.policy.always_asks &= !is_approved;
        }
    }

    pub(super) fn screen(&mut self) {
        if matches!(self.phase, Phase::Queued) {
            self.phase = Phase::Screening;
        }
    }

    pub(super) fn postpone(&mut self, cleared: Option<String>) {
        if matches!(self.phase, Phase::Screening) {
            self.phase = Phase::Queued;
            self.policy.asks_early = false;
            self.cleared = cleared;
        }
    }

    pub(super) fn ask(&mut self, request: PendingCall, askers: Vec<String>) {
        if self.is_at_work() {
            self.phase = Phase::Waiting;
            self.request = Some(request);
            self.askers = askers;
        }
    }

    pub(super) fn decide(&mut self, Decided { decision, at }: Decided) {
        let Some(request) = self.open_request() else { return };
        let has_expired = request.has_expired(at);
        if let Some(form) = &request.form {
            let decided = Decided { decision: if has_expired { Decision::expired() } else { decision }, at };
            let answer = InnerDecision::about_form(&self.call, form.identity(), decided);
            self.inner_decisions.push(answer);
            self.phase = Phase::Queued;
            return;
        }
        // Whoever was to answer an external call may have done its work all the same.
        self.phase = if has_expired && request.is_external {
            Phase::Done(ToolError::lost().into())
        } else {
            Phase::Queued
        };
        let earlier = self.decided.take().map(|earlier| earlier.decision);
        let decision = if has_expired { Decision::expired() } else { decision.following(earlier.as_ref()) };
        self.decided = Some(Decided { decision, at });
    }

    pub(super) fn complete(&mut self, outcome: Outcome) {
        if self.is_handed_out() || self.would_be_lost() {
            self.phase = Phase::Queued;
            self.result = Some(outcome);
        }
    }

    fn is_handed_out(&self) -> bool {
        self.open_request().is_some_and(|request| request.is_external)
    }

    /// Whether the call's present start may get as far as its body.
    fn may_begin_body(&self) -> bool {
        let is_cleared = match &self.decided {
            Some(decided) => decided.decision.is_approval(),
            None => !self.policy.always_asks,
        };
        matches!(self.phase, Phase::Running) && is_cleared && self.result.is_none()
    }

    fn may_have_run(&self) -> bool {
        self.was_lost || self.delegated.is_some() || self.is_handed_out() || self.may_begin_body()
    }

    /// How often a call that has started may be handed to a worker. Until its body may run, any is safe to repeat.
    #[cfg(feature = "_remote")]
    pub(crate) fn attempts(&self) -> u32 {
        if self.may_have_run() { 1 + self.policy.retries } else { 3 }
    }

    /// Whether nobody would know the call's outcome if its driver were gone.
    pub(super) fn would_be_lost(&self) -> bool {
        // An agent's own record says which of its calls are safe to repeat.
        let can_start_again = self.policy.repeatable
            || self.delegated.is_some()
            || self.result.is_some()
            || !self.may_have_run();
        matches!(self.phase, Phase::Running | Phase::Parked) && !can_start_again
    }

    /// What becomes of the call when its driver is gone.
    pub(super) fn recover(&mut self) {
        if matches!(self.phase, Phase::Waiting) {
            return;
        }
        self.was_lost = self.may_have_run();
        self.phase = match self.phase {
            _ if self.would_be_lost() => Phase::Done(ToolError::lost().into()),
            Phase::Screening | Phase::Running | Phase::Parked => Phase::Queued,
            _ => return,
        };
    }

    /// What stands for the result of a call that is open but not under way, in a view of a run that can go on.
    pub(super) fn waiting_result(&self) -> Option<ToolResult> {
        let what = match self.phase {
            Phase::Waiting if self.is_handed_out() => "its result, which comes from elsewhere",
            Phase::Waiting | Phase::Parked => "a person's decision",
            Phase::Queued | Phase::Screening if !self.was_lost => "its turn",
            _ => return None,
        };
        let text =
            serde_json::json!({ "error": format!("This call is waiting for {what}."), "kind": "pending" });
        Some(ToolResult { is_json: true, is_error: true, ..ToolResult::new(&self.call, text.to_string()) })
    }

    /// Ends a call for which nobody will wait.
    pub(super) fn abandon(&mut self) {
        if self.is_done() {
            return;
        }
        let error = match self.result.take() {
            Some(unchecked) => ToolError::withheld(&unchecked, "The run stopped before it was checked."),
            None if self.may_have_run() => ToolError::lost(),
            None => ToolError::never_ran(),
        };
        self.phase = Phase::Done(error.into());
    }

    /// What the host is told about the call, once it is done.
    pub(crate) fn record(&self, iteration: usize) -> Option<CallRecord> {
        let Phase::Done(finished) = &self.phase else { return None };
        let record = CallRecord::new(self.call.clone(), finished.clone(), self.decided.clone(), iteration);
        Some(CallRecord { inner_decisions: self.decisions_within(), ..record })
    }

    /// The decisions about the calls of a script, or of the agent that this call asked.
    pub(super) fn decisions_within(&self) -> Vec<InnerDecision> {
        let mut decisions = self.inner_decisions.clone();
        for mut decision in self.delegated.iter().flat_map(|run| run.decisions()) {
            decision.call.id = format!("{}/{}", self.call.id, decision.call.id);
            decisions.push(decision);
        }
        decisions
    }
}

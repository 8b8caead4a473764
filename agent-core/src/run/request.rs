//! What the machine hands to whoever makes a call.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{FullResult, InnerDecision, Limits, Phase, State};
use crate::catalog::{Approvals, Reading};
use crate::id::Id;
use crate::message::ToolCall;
use crate::model::Usage;
use crate::tool::{Decision, Outcome, cut};
use crate::version::is_default;

/// All that is needed to make one call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct CallRequest {
    pub(crate) position: usize,
    /// With the arguments that a person or the hooks last saw.
    pub(crate) call: ToolCall,
    pub(crate) key: Id,
    pub(crate) cycle: usize,
    pub(crate) usage: Usage,
    #[serde(rename = "speaker")]
    pub(crate) active_agent: Option<String>,
    pub(crate) decision: Option<Decision>,
    pub(crate) decision_time: Option<Duration>,
    /// What the calls and agents that this call leads to may use.
    pub(super) allowance: Option<Limits>,
    pub(crate) delegated: Option<Box<State>>,
    /// The tools that have succeeded in the conversation, for a call that makes others.
    pub(super) succeeded: BTreeSet<String>,
    /// It may call tools, but may not ask an agent.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) is_at_depth_limit: bool,
    /// Its turn has not come, so its body may not run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_early: bool,
    /// The hooks passed it when it came early.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) was_cleared: bool,
    /// The hooks whose `Ask` the decision answers.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) askers: Vec<String>,
    /// What was given from outside, in place of the body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) result: Option<Outcome>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) approved: Approvals,
    /// The tools that it may not lead to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) withheld: BTreeSet<String>,
    /// What its tool promised when a person was asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) contract: Option<Value>,
    /// The cut result that it reads on in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) paged: Option<FullResult>,
    /// To the forms that its body has asked for so far.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) answers: Vec<InnerDecision>,
    /// In a guarded run, what it is judged by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) read_before: Option<Box<Reading>>,
}

impl CallRequest {
    /// Whether the hooks have seen the call, and it has waited for a person since.
    pub(crate) fn has_waited(&self) -> bool {
        self.decision.is_some() || self.was_cleared || self.delegated.is_some() || !self.answers.is_empty()
    }

    /// Whether a second worker may make this request, though the first may have begun it.
    #[cfg(feature = "_remote")]
    pub(crate) fn is_safe_to_repeat(&self, spec: &crate::tool::ToolSpec) -> bool {
        let must_ask =
            spec.always_asks() && self.decision.is_none() && !self.approved.contains_key(spec.name());
        spec.is_idempotent() || spec.is_external() || self.is_early || self.result.is_some() || must_ask
    }
}

impl State {
    /// The request for a call that has started, or `None` if it has not.
    pub(crate) fn request(&self, position: usize) -> Option<CallRequest> {
        let turn = self.turn.as_ref()?;
        let slot = turn.slots.get(position).filter(|slot| slot.is_at_work())?;
        let (tool_calls, tokens) = turn.share;
        let agents = || turn.slots.iter().filter(|slot| slot.policy.delegates).count();
        let cost = self.limits.cost.map(|most| most.share_after(self.metrics.usage.cost, agents()));
        let is_at_depth_limit = self.limits.depth == 0 && slot.policy.delegates;
        let depth = self.limits.depth.checked_sub(1).or(is_at_depth_limit.then_some(0));
        let answers: Vec<_> =
            slot.inner_decisions.iter().filter(|it| it.is_about_form_of(&slot.call)).cloned().collect();
        let was_asked = slot.decided.is_some() || !answers.is_empty();
        Some(CallRequest {
            position,
            call: ToolCall::new(&slot.call.id, &slot.call.name, slot.arguments()),
            key: self.key_of(position),
            decision_time: self.limits.decision_time,
            cycle: self.metrics.total_cycles,
            usage: self.metrics.usage,
            active_agent: self.active_agent.clone(),
            decision: slot.decided.as_ref().map(|decided| decided.decision.clone()),
            allowance: depth.map(|depth| Limits { tool_calls, tokens, depth, cost, ..self.limits }),
            delegated: slot.delegated.clone(),
            succeeded: if slot.policy.delegates {
                self.conversation.succeeded.clone()
            } else {
                BTreeSet::new()
            },
            is_at_depth_limit,
            is_early: matches!(slot.phase, Phase::Screening),
            was_cleared: slot.cleared.is_some(),
            askers: slot.askers.clone(),
            result: slot.result.clone(),
            approved: self.conversation.approved().clone(),
            withheld: slot.policy.withheld.clone(),
            contract: self.contract_of(&slot.call.name).filter(|_| was_asked).cloned(),
            answers,
            read_before: self.reading_for_call(slot.policy.delegates),
            paged: self.paged_by(&slot.call),
        })
    }

    fn paged_by(&self, call: &ToolCall) -> Option<FullResult> {
        let arguments: Value = Some(call).filter(|call| call.name == cut::PAGER)?.arguments.parse().ok()?;
        self.full_results.get(arguments["id"].as_str()?)
    }
}

//! The rules for the calls that one call of the model leads to, such as a script's.

use std::collections::BTreeSet;

use super::{CallRequest, Fact, InnerDecision, Limits, State};
use crate::model::Usage;
use crate::tool::ToolError;

pub(crate) struct InnerCalls {
    position: usize,
    allowance: Option<Limits>,
    is_at_depth_limit: bool,
    calls: usize,
    usage: Usage,
    succeeded: BTreeSet<String>,
    decisions: Vec<InnerDecision>,
}

impl InnerCalls {
    pub(crate) fn new(outer: &CallRequest) -> Self {
        Self {
            position: outer.position,
            allowance: outer.allowance,
            is_at_depth_limit: outer.is_at_depth_limit,
            calls: 0,
            usage: Usage::default(),
            succeeded: outer.succeeded.clone(),
            decisions: Vec::new(),
        }
    }

    /// Counts a call of a tool that comes `after` this one, and gives its number.
    pub(crate) fn admit(&mut self, after: Option<&str>) -> Result<usize, ToolError> {
        if self.allowance.is_none_or(|allowance| self.calls >= allowance.tool_calls) {
            return Err(ToolError::over_limit());
        }
        self.calls += 1;
        match after.filter(|after| !self.succeeded.contains(*after)) {
            Some(after) => Err(ToolError::locked(after)),
            None => Ok(self.calls),
        }
    }

    /// What an agent that is asked now may use.
    pub(crate) fn allowance_for_agent(&self) -> Result<Limits, ToolError> {
        let too_deep =
            || ToolError::forbidden("Agents are nested too deeply to ask another. Answer without it.");
        let allowance = self.allowance.filter(|_| !self.is_at_depth_limit).ok_or_else(too_deep)?;
        Ok(Limits {
            tool_calls: allowance.tool_calls.saturating_sub(self.calls),
            tokens: allowance.tokens.saturating_sub(self.usage.total_tokens()),
            cost: allowance.cost.map(|most| most.share_after(self.usage.cost, 1)),
            ..allowance
        })
    }

    pub(crate) fn count_agent(&mut self, run: &State) {
        self.calls = self.calls.saturating_add(run.calls_used);
        self.usage += run.metrics.usage;
    }

    pub(crate) fn succeed(&mut self, tool: &str) {
        self.succeeded.insert(tool.to_owned());
    }

    pub(crate) fn decide(&mut self, decision: InnerDecision) {
        self.decisions.push(decision);
    }

    /// What the run has to know of these calls.
    pub(crate) fn take_facts(&mut self) -> Vec<Fact> {
        let call = self.position;
        let mut facts: Vec<Fact> =
            self.decisions.drain(..).map(|decision| Fact::InnerDecided { call, decision }).collect();
        if self.calls > 0 {
            let succeeded = std::mem::take(&mut self.succeeded);
            facts.push(Fact::Relayed { calls: self.calls, usage: self.usage, succeeded });
        }
        // The outer call is over, so a task that it left behind can make no more.
        self.allowance = None;
        facts
    }
}

//! Which values of a run need version 2 of their format. The others stay readable by older releases.

use super::{CallPolicy, CallRecord, CallRequest, Conversation, Fact, Limits, Phase, Slot, State, Stop};
use crate::model::Usage;
use crate::tool::{Decided, Decision, PendingCall};
use crate::version::{Grown, is_default};

impl Grown for Usage {
    fn needs_second(&self) -> bool {
        self.cost.is_some()
    }
}

impl Grown for Limits {
    fn needs_second(&self) -> bool {
        self.cost.is_some()
    }
}

impl Grown for Decision {
    fn needs_second(&self) -> bool {
        self.is_always() || self.is_deferral()
    }
}

impl Grown for Decided {
    fn needs_second(&self) -> bool {
        self.decision.needs_second()
    }
}

impl Grown for PendingCall {
    fn needs_second(&self) -> bool {
        self.reason.is_some() || self.preview.is_some() || self.is_external || self.form.is_some()
    }
}

impl Grown for Conversation {
    fn needs_second(&self) -> bool {
        !self.approved().is_empty()
            || !is_default(self.frame())
            || !is_default(&self.trust)
            || self.accounted > 0
            || !self.marks.is_empty()
    }
}

impl Grown for CallPolicy {
    fn needs_second(&self) -> bool {
        self.asks_early || !self.withheld.is_empty()
    }
}

impl Grown for CallRecord {
    fn needs_second(&self) -> bool {
        !self.inner_decisions.is_empty() || self.decided.iter().any(Grown::needs_second)
    }
}

impl Grown for Fact {
    fn needs_second(&self) -> bool {
        match self {
            Self::Shortened(_)
            | Self::Heard(_)
            | Self::BrokeOff { .. }
            | Self::Guarded(_)
            | Self::Read(_)
            | Self::Kept(_)
            | Self::Screening { .. }
            | Self::Postponed { .. }
            | Self::InnerDecided { .. }
            | Self::Granted(_)
            | Self::Completed { .. } => true,
            Self::Replied(replied) => {
                !replied.contracts.is_empty()
                    || replied.reply.usage.needs_second()
                    || replied.admissions.iter().flatten().any(Grown::needs_second)
            }
            Self::Asked { request, askers, .. } => request.needs_second() || !askers.is_empty(),
            Self::Decided { decided, .. } => decided.needs_second(),
            Self::Delegated { run, .. } => run.needs_second(),
            Self::Finished { finished, .. } => finished.hides_edit,
            Self::Spent(usage) | Self::Relayed { usage, .. } => usage.needs_second(),
            Self::Limited(limits) => limits.needs_second(),
            Self::Halted(halt) => halt.stop == Stop::MaxCost,
            Self::Released { stop, .. } => *stop == Stop::MaxCost,
            Self::Compacted(_)
            | Self::Started { .. }
            | Self::Parked { .. }
            | Self::CycleEnded
            | Self::Resumed => false,
        }
    }
}

impl Grown for Slot {
    fn needs_second(&self) -> bool {
        let by_phase = match &self.phase {
            Phase::Screening => true,
            Phase::Done(finished) => finished.hides_edit,
            Phase::Queued | Phase::Running | Phase::Waiting | Phase::Parked => false,
        };
        by_phase
            || self.policy.needs_second()
            || self.request.iter().any(Grown::needs_second)
            || self.decided.iter().any(Grown::needs_second)
            || self.delegated.iter().any(|run| run.needs_second())
            || !self.askers.is_empty()
            || self.cleared.is_some()
            || self.result.is_some()
            || !self.inner_decisions.is_empty()
    }
}

impl Grown for State {
    fn needs_second(&self) -> bool {
        self.conversation.needs_second()
            || self.is_guarded
            || self.limits.needs_second()
            || self.metrics.usage.needs_second()
            || !self.full_results.is_empty()
            || self.turn.as_ref().is_some_and(|turn| !turn.contracts.is_empty())
            || self.records.iter().any(Grown::needs_second)
            || self.slots().iter().any(Grown::needs_second)
    }
}

impl Grown for CallRequest {
    fn needs_second(&self) -> bool {
        self.decision.iter().any(Grown::needs_second)
            || self.delegated.iter().any(|run| run.needs_second())
            || self.usage.needs_second()
            || self.allowance.iter().any(Grown::needs_second)
            || self.is_at_depth_limit
            || self.is_early
            || self.contract.is_some()
            || self.paged.is_some()
            || self.read_before.is_some()
            || self.was_cleared
            || !self.answers.is_empty()
            || !self.askers.is_empty()
            || self.result.is_some()
            || !self.approved.is_empty()
            || !self.withheld.is_empty()
    }
}

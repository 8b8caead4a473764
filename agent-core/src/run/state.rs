//! The state machine: it is told facts, and says what to do next.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::turn::Turn;
use super::{CallRecord, Conversation, Decided, Fact, Halt, Limits, Metrics, Phase, Slot, Stop};
use crate::id::Id;
use crate::message::{Citation, Content, Message, ToolCall};
use crate::model::Usage;
use crate::tool::Decision;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) id: Id,
    pub(crate) limits: Limits,
    pub(crate) conversation: Conversation,
    /// The agent that the conversation was handed to, if it was.
    pub(crate) speaker: Option<String>,
    /// The text of the latest reply.
    pub(crate) text: String,
    pub(crate) answer: Option<String>,
    pub(crate) citations: Vec<Citation>,
    pub(crate) records: Vec<CallRecord>,
    /// The oldest records, dropped to keep the state small enough to travel.
    pub(super) forgotten_records: usize,
    pub(crate) metrics: Metrics,
    pub(crate) halt: Option<Halt>,
    /// The latest reply had no calls, and was not accepted as the answer.
    pub(crate) was_corrected: bool,
    /// With the calls of agents used as tools.
    pub(crate) calls_used: usize,
    pub(super) failures_in_a_row: usize,
    pub(super) turn: Option<Turn>,
    /// Every call id in the history. Made when first needed.
    #[serde(skip)]
    pub(super) call_ids: Option<HashSet<String>>,
    #[serde(skip)]
    pub(super) whole_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// Ask the model.
    Ask,
    /// Say that this call has [started](Fact::Started), then carry out its [`Order`].
    Call(usize),
    /// Wait for a running call.
    Await,
    /// Nothing can happen until a person decides.
    Suspend,
    /// Say that the [cycle has ended](Fact::CycleEnded).
    EndCycle,
    Done(Stop),
}

/// All that is needed to make one call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Order {
    pub(crate) position: usize,
    /// With the arguments that were decided about, if there is a decision.
    pub(crate) call: ToolCall,
    pub(crate) key: Id,
    pub(crate) cycle: usize,
    pub(crate) usage: Usage,
    pub(crate) speaker: Option<String>,
    pub(crate) decision: Option<Decision>,
    pub(crate) decision_time: Option<Duration>,
    /// What an agent that this call asks may use, or `None` if it would be too deep.
    pub(crate) allowance: Option<Limits>,
    pub(crate) delegated: Option<Box<State>>,
    /// The tools that have succeeded in the conversation, for a call that makes others.
    pub(crate) succeeded: BTreeSet<String>,
}

impl State {
    pub(crate) fn new(id: Id, limits: Limits, mut conversation: Conversation, prompt: Vec<Content>) -> Self {
        conversation.messages_mut().extend((!prompt.is_empty()).then_some(Message::User(prompt)));
        Self {
            id,
            limits,
            conversation,
            speaker: None,
            text: String::new(),
            answer: None,
            citations: Vec::new(),
            records: Vec::new(),
            forgotten_records: 0,
            metrics: Metrics::default(),
            halt: None,
            was_corrected: false,
            calls_used: 0,
            failures_in_a_row: 0,
            turn: None,
            call_ids: None,
            whole_bytes: 0,
        }
    }

    /// Leaves a run in which nothing has happened.
    pub(crate) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.id, self.limits, Conversation::new(), Vec::new()))
    }

    pub(crate) fn next(&self) -> Step {
        let Some(turn) = &self.turn else {
            return self
                .halt
                .as_ref()
                .map(|halt| halt.stop)
                .or(self.limit_reached())
                .map_or(Step::Ask, Step::Done);
        };
        match turn.startable(self.limits.concurrent_calls) {
            Some(call) => Step::Call(call),
            None if turn.running() > 0 => Step::Await,
            None if turn.slots.iter().all(Slot::is_done) => Step::EndCycle,
            None => Step::Suspend,
        }
    }

    pub(crate) fn time_left(&self) -> Duration {
        self.limits.time.saturating_sub(self.metrics.total_time)
    }

    fn limit_reached(&self) -> Option<Stop> {
        let reached = [
            (self.failures_in_a_row >= self.limits.failures_in_a_row, Stop::MaxFailures),
            (self.metrics.total_cycles >= self.limits.cycles, Stop::MaxCycles),
            (self.metrics.usage.total_tokens() >= self.limits.tokens, Stop::MaxTokens),
        ];
        reached.into_iter().find_map(|(is_reached, stop)| is_reached.then_some(stop))
    }

    /// The calls of the open turn.
    pub(crate) fn slots(&self) -> &[Slot] {
        self.turn.as_ref().map_or(&[], |turn| &turn.slots)
    }

    pub(super) fn slots_mut(&mut self) -> &mut [Slot] {
        self.turn.as_mut().map_or(&mut [], |turn| &mut turn.slots)
    }

    /// The idempotency key of a call of the open turn.
    pub(super) fn key_of(&self, position: usize) -> Id {
        self.id.derive(self.forgotten_records + self.records.len() + position)
    }

    /// The denial of a call that has waited too long by `now`.
    pub(crate) fn expiry(&self, call: usize, now: SystemTime) -> Option<Fact> {
        let slot = self.slots().get(call).filter(|slot| matches!(slot.phase, Phase::Waiting))?;
        let at = slot.request.as_ref().filter(|request| request.has_expired(now))?.expires_at?;
        Some(Fact::Decided { call, decided: Decided { decision: Decision::expired(), at } })
    }

    pub(crate) fn order(&self, position: usize) -> Option<Order> {
        let turn = self.turn.as_ref()?;
        let slot = turn.slots.get(position)?;
        let mut call = slot.call.clone();
        if let Some(request) = &slot.request {
            call.arguments.clone_from(&request.arguments);
        }
        let (tool_calls, tokens) = turn.share;
        let depth = self.limits.depth.checked_sub(1);
        Some(Order {
            position,
            call,
            key: self.key_of(position),
            decision_time: self.limits.decision_time,
            cycle: self.metrics.total_cycles,
            usage: self.metrics.usage,
            speaker: self.speaker.clone(),
            decision: slot.decided.as_ref().map(|decided| decided.decision.clone()),
            allowance: depth.map(|depth| Limits { tool_calls, tokens, depth, ..self.limits }),
            delegated: slot.delegated.clone(),
            succeeded: if slot.rule.delegates {
                self.conversation.succeeded.clone()
            } else {
                BTreeSet::new()
            },
        })
    }

    /// A fact that does not fit the state, such as a second result for one call, changes nothing.
    pub(crate) fn apply(&mut self, fact: Fact) {
        match fact {
            Fact::Compacted(compaction) => {
                compaction.apply(self.conversation.messages_mut());
                self.call_ids = None;
            }
            Fact::Spent(usage) => self.metrics.usage += usage,
            Fact::Relayed { calls, usage, succeeded } => {
                self.calls_used = self.calls_used.saturating_add(calls);
                self.metrics.usage += usage;
                self.conversation.succeeded.extend(succeeded);
            }
            Fact::Replied(replied) if self.turn.is_none() => self.open_turn(replied),
            Fact::Replied(_) => {}
            Fact::Started { call } => self.advance(call, |slot| {
                if matches!(slot.phase, Phase::Queued) {
                    slot.phase = Phase::Running;
                }
            }),
            Fact::Asked { call, request } => self.advance(call, |slot| {
                if matches!(slot.phase, Phase::Running) && slot.decided.is_none() {
                    (slot.phase, slot.request) = (Phase::Waiting, Some(request));
                }
            }),
            Fact::Decided { call, mut decided } => self.advance(call, |slot| {
                if slot.request.as_ref().is_some_and(|request| request.has_expired(decided.at)) {
                    decided.decision = Decision::expired();
                }
                if matches!(slot.phase, Phase::Waiting) {
                    (slot.phase, slot.decided) = (Phase::Queued, Some(decided));
                }
            }),
            Fact::Delegated { call, run } => self.advance(call, |slot| slot.delegated = Some(run)),
            Fact::Parked { call } => self.advance(call, |slot| slot.phase = Phase::Parked),
            Fact::Finished { call, finished } => {
                self.advance(call, |slot| slot.phase = Phase::Done(finished))
            }
            Fact::CycleEnded => self.close_turn(),
            Fact::Halted(halt) => drop(self.halt.get_or_insert(halt)),
            Fact::Resumed => {
                // A provider that was down may be back.
                self.halt.take_if(|halt| halt.stop == Stop::Failed);
                self.turn.iter_mut().flat_map(|turn| &mut turn.slots).for_each(Slot::recover);
            }
            Fact::Limited(limits) => self.limits = limits,
            Fact::Rested { time, .. } => {
                self.metrics.total_time = self.metrics.total_time.saturating_add(time)
            }
        }
        if let (Some(turn), Some(_)) = (&mut self.turn, &self.halt) {
            turn.slots
                .iter_mut()
                .filter(|slot| !matches!(slot.phase, Phase::Running))
                .for_each(Slot::abandon);
        }
    }

    fn advance(&mut self, call: usize, change: impl FnOnce(&mut Slot)) {
        self.turn
            .as_mut()
            .and_then(|turn| turn.slots.get_mut(call))
            .filter(|slot| !slot.is_done())
            .map(change);
    }
}

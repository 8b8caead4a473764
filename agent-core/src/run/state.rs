//! The state machine: it is told facts, and says what to do next.

use std::collections::{BTreeSet, HashSet};
use std::mem::take;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::conversation::calls_of;
use super::turn::{Turn, record_of, result_of};
use super::{
    CallRecord, Conversation, Decided, Effect, Fact, Finished, Halt, Judgement, Limits, Metrics, Phase,
    Replied, Rule, Slot, Stop,
};
use crate::id::Id;
use crate::message::{Citation, Content, Message, Part, ToolCall, ToolResult};
use crate::model::{Finish, Usage};
use crate::tool::{Decision, ToolError};

/// How much of the results that were cut a run keeps whole for the host.
const MOST_WHOLE_BYTES: usize = 64 << 20;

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
    pub(crate) metrics: Metrics,
    pub(crate) halt: Option<Halt>,
    /// The latest reply had no calls, and was not accepted as the answer.
    pub(crate) was_corrected: bool,
    /// With the calls of agents used as tools.
    pub(crate) calls_used: usize,
    failures_in_a_row: usize,
    turn: Option<Turn>,
    /// Every call id in the history. Made when first needed.
    #[serde(skip)]
    call_ids: Option<HashSet<String>>,
    #[serde(skip)]
    whole_bytes: usize,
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
        self.id.derive(self.records.len() + position)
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

    fn open_turn(&mut self, Replied { mut reply, admissions, judgement, time }: Replied) {
        self.metrics.total_cycles += 1;
        self.metrics.usage += reply.usage;
        self.metrics.model_time = self.metrics.model_time.saturating_add(time);
        if !matches!(self.conversation.messages().last(), Some(Message::Assistant(_))) {
            self.text.clear();
        }
        let (mut slots, mut admissions, mut is_over_limit) = (Vec::new(), admissions.into_iter(), false);
        for part in &mut reply.parts {
            match part {
                Part::Text(text) => self.text += text,
                Part::Citation(citation) => self.citations.push(citation.clone()),
                Part::ToolCall(call) => {
                    self.make_id_unique(call, slots.len());
                    is_over_limit |= self.calls_used >= self.limits.tool_calls;
                    self.calls_used += usize::from(!is_over_limit);
                    let admission = self.admit(admissions.next(), reply.finish, is_over_limit);
                    slots.push(Slot::new(call.clone(), admission));
                }
                _ => {}
            }
        }
        // Agents that run side by side cannot see each other's use, so each gets an equal part.
        let agents = slots.iter().filter(|slot| slot.rule.delegates).count().max(1);
        let calls_left = self.limits.tool_calls.saturating_sub(self.calls_used);
        let tokens_left = self.limits.tokens.saturating_sub(self.metrics.usage.total_tokens());
        let share = (calls_left / agents, tokens_left / agents as u64);
        self.turn =
            Some(Turn { parts: reply.parts, finish: reply.finish, judgement, slots, share, is_over_limit });
    }

    /// Some servers send no ids and some count from 1 in every reply, and others refuse both.
    fn make_id_unique(&mut self, call: &mut ToolCall, position: usize) {
        let mut key = self.key_of(position);
        let used = self.call_ids.get_or_insert_with(|| {
            let turns = self.conversation.messages().iter().filter_map(|message| match message {
                Message::Assistant(parts) => Some(parts.as_slice()),
                _ => None,
            });
            turns.flat_map(calls_of).map(|call| call.id.clone()).collect()
        });
        while call.id.is_empty() || !used.insert(call.id.clone()) {
            call.id = format!("call_{}", key.short(12));
            key = key.derive(1 << 24);
        }
    }

    fn admit(
        &self,
        admission: Option<Result<Rule, ToolError>>,
        finish: Finish,
        is_over_limit: bool,
    ) -> Result<Rule, ToolError> {
        if finish == Finish::Length {
            return Err(ToolError::cancelled(
                "The reply hit the limit on output tokens, so this call did not run.",
            ));
        }
        if is_over_limit {
            return Err(ToolError::over_limit());
        }
        let rule = admission.ok_or_else(|| ToolError::hidden("the call was not admitted"))??;
        match rule.after.as_ref().filter(|after| !self.conversation.succeeded.contains(*after)) {
            Some(after) => Err(ToolError::locked(after)),
            None => Ok(rule),
        }
    }

    /// Moves the turn into the history. Calls that are still open are given up.
    pub(crate) fn close_turn(&mut self) {
        self.close_turn_counting(true);
    }

    /// In a view of a run that can go on, the open calls are neither recorded nor counted.
    pub(super) fn close_turn_counting(&mut self, counts_open: bool) {
        let Some(turn) = self.turn.take() else { return };
        let (has_calls, mut handoff) = (!turn.slots.is_empty(), None);
        let results: Vec<_> = turn
            .slots
            .into_iter()
            .filter_map(|slot| self.close_call(slot, counts_open, &mut handoff))
            .collect();
        self.speaker = handoff.or(take(&mut self.speaker));

        let messages = self.conversation.messages_mut();
        match messages.last_mut() {
            // The reply goes on from one that the provider paused.
            Some(Message::Assistant(paused)) => paused.extend(turn.parts),
            _ => messages.extend((!turn.parts.is_empty()).then_some(Message::Assistant(turn.parts))),
        }
        messages.extend(has_calls.then_some(Message::ToolResults(results)));

        self.was_corrected = false;
        let stop = match (turn.finish, turn.judgement) {
            (Finish::Length, _) => Stop::OutputLength,
            _ if self.answer.is_some() => Stop::Finished,
            _ if turn.is_over_limit => Stop::MaxToolCalls,
            _ if has_calls => return,
            (_, Judgement::Refused(correction)) => {
                messages.push(Message::user(correction));
                self.text.clear();
                self.was_corrected = true;
                self.failures_in_a_row += 1;
                return;
            }
            (Finish::Paused, _) => return,
            (_, Judgement::Answer(answer)) => {
                self.answer = Some(answer);
                Stop::Finished
            }
            (_, Judgement::Accepted) => Stop::Finished,
        };
        self.halt.get_or_insert(stop.into());
    }

    fn close_call(
        &mut self,
        mut slot: Slot,
        counts_open: bool,
        handoff: &mut Option<String>,
    ) -> Option<ToolResult> {
        let is_counted = counts_open || slot.is_done();
        slot.abandon();
        let Slot { call, rule, phase: Phase::Done(mut finished), decided, delegated, .. } = slot else {
            return None;
        };
        if let Some(mut delegated) = delegated {
            delegated.close_turn();
            self.metrics.usage += delegated.metrics.usage;
            self.calls_used = self.calls_used.saturating_add(delegated.calls_used);
            self.citations.append(&mut delegated.citations);
        }
        if !is_counted {
            return Some(result_of(&call, &finished, None, &[]));
        }
        let succeeded = finished.outcome.is_ok();
        self.metrics.count_call(&call.name, succeeded, finished.time);
        self.failures_in_a_row = if succeeded { 0 } else { self.failures_in_a_row + 1 };
        let is_first_success = succeeded && !self.conversation.succeeded.contains(&call.name);
        if is_first_success {
            self.conversation.succeeded.insert(call.name.clone());
        }
        let unlocked = if is_first_success { rule.unlocks.as_slice() } else { &[] };
        let result = result_of(&call, &finished, decided.as_ref(), unlocked);
        match finished.effect.take().filter(|_| succeeded) {
            Some(Effect::Answer(answer)) => drop(self.answer.get_or_insert(answer)),
            Some(Effect::Handoff(agent)) => drop(handoff.get_or_insert(agent)),
            Some(Effect::Load(tools)) => self.conversation.load(tools),
            None => {}
        }
        self.bound_whole(&mut finished);
        self.records.push(record_of(call, finished, decided, self.metrics.total_cycles));
        Some(result)
    }

    fn bound_whole(&mut self, finished: &mut Finished) {
        let Some(output) = finished.outcome.as_mut().ok().filter(|output| output.is_cut()) else { return };
        match self.whole_bytes + output.whole().map_or(0, str::len) {
            ..=MOST_WHOLE_BYTES => self.whole_bytes += output.whole().map_or(0, str::len),
            _ => output.forget_whole(),
        }
    }
}

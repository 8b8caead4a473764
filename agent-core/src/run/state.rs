//! The state machine: it is told facts, and says what to do next.

use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::turn::{Start, Turn};
use super::{CallRecord, Conversation, Fact, FullResults, Halt, Limits, Metrics, Phase, Slot, Stop};
use crate::id::Id;
use crate::message::{Citation, Content, Message};
use crate::version::is_default;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct State {
    pub(crate) id: Id,
    pub(crate) limits: Limits,
    pub(crate) conversation: Conversation,
    /// The agent that the conversation was handed to, if it was.
    #[serde(rename = "speaker")]
    pub(crate) active_agent: Option<String>,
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
    /// The conversation's own list, which travels with a run and not with a conversation.
    #[serde(default, skip_serializing_if = "FullResults::is_empty")]
    pub(crate) full_results: FullResults,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_guarded: bool,
    /// What the user has said during the open turn, which has to follow its results.
    #[serde(skip)]
    pub(super) heard: Vec<Message>,
    /// Every call id in the history. Made once the history is long.
    #[serde(skip)]
    pub(super) call_ids: Option<HashSet<String>>,
    #[serde(skip)]
    pub(super) whole_bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    /// Ask the model.
    Ask,
    /// Tell the [first fact](State::start) of this call, then carry out its [request](State::request).
    Call(usize),
    /// Wait for a running call.
    Await,
    /// Nothing can happen until a person decides.
    Suspend,
    /// Say that the [cycle has ended](Fact::CycleEnded).
    EndCycle,
    Done(Stop),
}

impl State {
    pub(crate) fn new(id: Id, limits: Limits, mut conversation: Conversation, prompt: Vec<Content>) -> Self {
        if !prompt.is_empty() {
            conversation.push(Message::User(prompt));
        }
        Self {
            id,
            limits,
            full_results: conversation.full_results.clone(),
            is_guarded: false,
            heard: Vec::new(),
            conversation,
            active_agent: None,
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
            Some((call, _)) => Step::Call(call),
            None if turn.running() > 0 => Step::Await,
            None if turn.slots.iter().all(Slot::is_done) => Step::EndCycle,
            None => Step::Suspend,
        }
    }

    /// What takes the place of `step` in a run that is cancelled or out of time. Running calls are
    /// awaited and a finished turn is kept, so that no result is lost.
    pub(crate) fn interruption(step: Step, is_cancelled: bool, is_out_of_time: bool) -> Option<Fact> {
        let stop = match step {
            Step::Await | Step::EndCycle | Step::Done(_) => return None,
            _ if is_cancelled => Stop::Cancelled,
            _ if is_out_of_time => Stop::MaxTime,
            _ => return None,
        };
        Some(Fact::Halted(stop.into()))
    }

    /// What has to be recorded before anything is done about [`Step::Call`].
    pub(crate) fn start(&self, call: usize) -> Fact {
        match self.turn.as_ref().and_then(|turn| turn.startable(self.limits.concurrent_calls)) {
            Some((_, Start::Early)) => Fact::Screening { call },
            _ => Fact::Started { call },
        }
    }

    /// Whether the model has yet to answer for the first time.
    pub(crate) fn is_fresh(&self) -> bool {
        self.metrics.total_cycles == 0
    }

    pub(crate) fn time_left(&self) -> Duration {
        self.limits.time.saturating_sub(self.metrics.total_time)
    }

    fn limit_reached(&self) -> Option<Stop> {
        let spent = self.metrics.usage.cost.unwrap_or_default();
        let reached = [
            (self.failures_in_a_row >= self.limits.failures_in_a_row, Stop::MaxFailures),
            (self.metrics.total_cycles >= self.limits.cycles, Stop::MaxCycles),
            (self.metrics.usage.total_tokens() >= self.limits.tokens, Stop::MaxTokens),
            (self.limits.cost.is_some_and(|most| spent >= most), Stop::MaxCost),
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

    /// A fact that does not fit the state, such as a second result for one call, changes nothing.
    pub(crate) fn apply(&mut self, fact: Fact) {
        match fact {
            Fact::Compacted(compaction) => {
                self.conversation.compact(&compaction);
                self.call_ids = None;
            }
            Fact::Shortened(window) => self.conversation.set_frame(window),
            Fact::Heard(contents) if self.turn.is_some() => self.heard.push(Message::User(contents)),
            Fact::Heard(contents) => self.conversation.push(Message::User(contents)),
            Fact::BrokeOff { .. } if self.turn.is_some() => {}
            Fact::BrokeOff { text, usage } => {
                self.metrics.usage += usage;
                if !text.is_empty() {
                    self.text.clone_from(&text);
                    self.conversation.add_broken_reply(text);
                }
            }
            Fact::Guarded(prompt) => self.begin_guarding(prompt),
            Fact::Read(more) => self.conversation.read(&more),
            Fact::Kept(result) => self.full_results.keep(result),
            Fact::Spent(usage) => self.metrics.usage += usage,
            Fact::Relayed { calls, usage, succeeded } => {
                self.calls_used = self.calls_used.saturating_add(calls);
                self.metrics.usage += usage;
                self.conversation.succeeded.extend(succeeded);
            }
            Fact::Replied(replied) if self.turn.is_none() => self.open_turn(replied),
            Fact::Replied(_) => {}
            Fact::Started { call } => {
                let approved = self.conversation.approved();
                let is_approved =
                    self.slots().get(call).is_some_and(|slot| approved.contains_key(&slot.call.name));
                self.advance(call, |slot| slot.begin(is_approved));
            }
            Fact::Screening { call } => self.advance(call, Slot::screen),
            Fact::Postponed { call, arguments } => self.advance(call, |slot| slot.postpone(arguments)),
            Fact::Asked { call, request, askers } => self.advance(call, |slot| slot.ask(request, askers)),
            Fact::Decided { call, decided } => self.advance(call, |slot| slot.decide(decided)),
            Fact::InnerDecided { call, decision } => {
                self.advance(call, |slot| slot.inner_decisions.push(decision))
            }
            Fact::Granted(approvals) => self.conversation.grant(approvals),
            Fact::Completed { call, outcome } => self.advance(call, |slot| slot.complete(outcome)),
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
            Fact::Released { time, .. } => {
                self.metrics.total_time = self.metrics.total_time.saturating_add(time)
            }
        }
        self.account_for_messages();
        if let (Some(turn), Some(_)) = (&mut self.turn, &self.halt) {
            turn.slots.iter_mut().filter(|slot| !slot.is_at_work()).for_each(Slot::abandon);
        }
    }

    fn advance(&mut self, call: usize, change: impl FnOnce(&mut Slot)) {
        if let Some(turn) = &mut self.turn {
            turn.advance(call, change);
        }
    }
}

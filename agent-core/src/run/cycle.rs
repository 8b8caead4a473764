//! How a reply opens a turn, and how the turn joins the history once its calls are done.

use std::mem::take;

use super::turn::{Bounds, Turn};
use super::{CallPolicy, CallRecord, Finished, Mark, Phase, Replied, ReplyCheck, Slot, State, Stop, repeats};
use crate::catalog::Effect;
use crate::message::{Message, Part, ToolCall, ToolResult};
use crate::model::Finish;
use crate::tool::{Decided, ToolError};

/// How much of the results that were cut a run keeps whole for the host.
const MOST_WHOLE_BYTES: usize = 64 << 20;
/// So few calls are searched in the history itself, which spares most runs a set of their ids.
const MOST_SEARCHED_IDS: usize = 16;

impl State {
    pub(super) fn open_turn(&mut self, Replied { mut reply, admissions, check, time, contracts }: Replied) {
        self.metrics.total_cycles += 1;
        self.metrics.usage += reply.usage;
        self.metrics.model_time = self.metrics.model_time.saturating_add(time);
        self.conversation.note_answer(reply.usage.input_tokens);
        if !self.conversation.ends_with_reply() {
            self.text.clear();
        }
        let mut slots = Vec::new();
        let mut admissions = admissions.into_iter();
        let mut is_over_limit = false;
        for part in &mut reply.parts {
            match part {
                // The text can end up in the last event, and a hook may have refused it for what it says.
                Part::Text(_) if matches!(check, ReplyCheck::Refused(_)) => {}
                Part::Text(text) => self.text += text,
                Part::Citation(citation) => self.citations.push(citation.clone()),
                Part::ToolCall(call) => {
                    self.make_id_unique(call, &slots);
                    is_over_limit |= self.calls_used >= self.limits.tool_calls;
                    self.calls_used += usize::from(!is_over_limit);
                    let admission = self.admit(admissions.next(), reply.finish, is_over_limit);
                    slots.push(Slot::new(call.clone(), admission));
                }
                _ => {}
            }
        }
        // Agents that run side by side cannot see each other's use, so each gets an equal part.
        let agents = slots.iter().filter(|slot| slot.policy.delegates).count().max(1);
        let calls_left = self.limits.tool_calls.saturating_sub(self.calls_used);
        let tokens_left = self.limits.tokens.saturating_sub(self.metrics.usage.total_tokens());
        let share = (calls_left / agents, tokens_left / agents as u64);
        reply.parts.shrink_to_fit();
        let bounds = Bounds::of_new(&slots);
        let read_before = self.conversation.exposure().filter(|_| self.is_guarded);
        self.turn = Some(Turn {
            parts: reply.parts,
            finish: reply.finish,
            check,
            slots,
            share,
            is_over_limit,
            contracts,
            read_before,
            bounds,
        });
    }

    /// Some servers send no ids and some count from 1 in every reply, and others refuse both.
    fn make_id_unique(&mut self, call: &mut ToolCall, earlier: &[Slot]) {
        let mut key = self.key_of(earlier.len());
        while call.id.is_empty() || !self.take_id(&call.id, earlier) {
            call.id = format!("call_{}", key.short(12));
            key = key.derive(1 << 24);
        }
    }

    /// Whether `id` is free, in the history and among the `earlier` calls of its reply.
    fn take_id(&mut self, id: &str, earlier: &[Slot]) -> bool {
        let messages = self.conversation.messages();
        let used = || {
            let earlier = earlier.iter().map(|slot| &slot.call);
            messages.iter().flat_map(Message::tool_calls).chain(earlier).map(|call| &call.id)
        };
        let is_short = || messages.len() <= 2 * MOST_SEARCHED_IDS && used().nth(MOST_SEARCHED_IDS).is_none();
        if self.call_ids.is_none() && is_short() {
            return used().all(|used| used != id);
        }
        self.call_ids.get_or_insert_with(|| used().cloned().collect()).insert(id.to_owned())
    }

    fn admit(
        &self,
        admission: Option<Result<CallPolicy, ToolError>>,
        finish: Finish,
        is_over_limit: bool,
    ) -> Result<CallPolicy, ToolError> {
        if finish == Finish::Length {
            return Err(ToolError::cancelled(
                "The reply hit the limit on output tokens, so this call did not run.",
            ));
        }
        if is_over_limit {
            return Err(ToolError::over_limit());
        }
        let policy = admission.ok_or_else(|| ToolError::hidden("the call was not admitted"))??;
        match policy.after.as_ref().filter(|after| !self.conversation.succeeded.contains(*after)) {
            Some(after) => Err(ToolError::locked(after)),
            None => Ok(policy),
        }
    }

    /// Moves the turn into the history. Calls that are still open are given up.
    pub(crate) fn close_turn(&mut self) {
        self.close_turn_counting(true);
    }

    /// In a view of a run that can go on, the open calls are neither recorded nor counted.
    pub(super) fn close_turn_counting(&mut self, counts_open: bool) {
        if let Some(turn) = self.turn.take() {
            self.add_turn(turn, counts_open);
        }
        take(&mut self.heard).into_iter().for_each(|message| self.conversation.push(message));
        self.account_for_messages();
    }

    fn add_turn(&mut self, turn: Turn, counts_open: bool) {
        let has_calls = !turn.slots.is_empty();
        let mut handoff = None;
        // `collect` would reuse the slots' far larger buffer, and the history would keep it.
        let mut results = Vec::with_capacity(turn.slots.len());
        results.extend(
            turn.slots.into_iter().filter_map(|slot| self.close_call(slot, counts_open, &mut handoff)),
        );
        self.active_agent = handoff.or(take(&mut self.active_agent));

        let is_withheld = matches!(turn.check, ReplyCheck::Refused(_)) && !turn.parts.is_empty();
        self.conversation.add_reply(turn.parts);
        if is_withheld {
            self.conversation.mark_last(Mark::Withheld);
        }
        if has_calls {
            self.conversation.push(Message::ToolResults(results));
        }

        self.was_corrected = false;
        let stop = match (turn.finish, turn.check) {
            (Finish::Length, _) => Stop::OutputLength,
            _ if self.answer.is_some() => Stop::Finished,
            _ if turn.is_over_limit => Stop::MaxToolCalls,
            _ if has_calls => return,
            // The run was stopped over this reply, so there is nothing to correct.
            (_, ReplyCheck::Refused(correction)) if correction.is_empty() => return,
            (_, ReplyCheck::Refused(correction)) => {
                self.push_untyped(Message::user(correction));
                self.conversation.mark_last(Mark::Withheld);
                self.text.clear();
                self.was_corrected = true;
                self.failures_in_a_row += 1;
                return;
            }
            (Finish::Paused, _) => return,
            (_, ReplyCheck::Answer(answer)) => {
                self.answer = Some(answer);
                Stop::Finished
            }
            (_, ReplyCheck::Accepted) => Stop::Finished,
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
        let waiting = slot.waiting_result().filter(|_| !is_counted);
        slot.abandon();
        let inner_decisions = slot.decisions_within();
        let Slot { call, policy, phase: Phase::Done(mut finished), decided, delegated, .. } = slot else {
            return None;
        };
        if let Some(mut delegated) = delegated {
            delegated.close_turn();
            self.metrics.usage += delegated.metrics.usage;
            self.calls_used = self.calls_used.saturating_add(delegated.calls_used);
            self.citations.append(&mut delegated.citations);
        }
        if !is_counted {
            return Some(waiting.unwrap_or_else(|| result_of(&call, &finished, None, &[])));
        }
        let succeeded = finished.outcome.is_ok();
        self.metrics.count_call(&call.name, succeeded, finished.time);
        self.failures_in_a_row = if succeeded { 0 } else { self.failures_in_a_row + 1 };
        let is_first_success = succeeded && !self.conversation.succeeded.contains(&call.name);
        if is_first_success {
            self.conversation.succeeded.insert(call.name.clone());
        }
        let unlocked = if is_first_success { policy.unlocks.as_slice() } else { &[] };
        let mut result = result_of(&call, &finished, decided.as_ref(), unlocked);
        if repeats::is_stuck(&self.records, self.metrics.total_cycles, &call, &finished.outcome) {
            repeats::tell(&mut result, &call, &finished.outcome);
        }
        match finished.effect.take().filter(|_| succeeded) {
            Some(Effect::Answer(answer)) => drop(self.answer.get_or_insert(answer)),
            Some(Effect::Handoff(agent)) => drop(handoff.get_or_insert(agent)),
            Some(Effect::Load(tools)) => self.conversation.load(tools),
            None => {}
        }
        self.bound_whole(&mut finished);
        if self.records.len() == self.records.capacity() {
            // They are large, so doubling would leave much of a short run's memory unused.
            self.records.reserve_exact(self.records.len() / 2 + 2);
        }
        self.records.push(CallRecord {
            inner_decisions,
            ..CallRecord::new(call, finished, decided, self.metrics.total_cycles)
        });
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

/// What the model is told about a call. `unlocked` are the tools that it has just made callable.
fn result_of(
    call: &ToolCall,
    finished: &Finished,
    decided: Option<&Decided>,
    unlocked: &[String],
) -> ToolResult {
    let edit = decided.and_then(|decided| decided.decision.edited_arguments());
    // No hook has had a say about a call that was given up.
    let hides_edit =
        finished.hides_edit || finished.outcome.as_ref().is_err_and(ToolError::is_about_cancellation);
    let edit = edit.map(|arguments| match hides_edit {
        true => "A person changed the arguments.".to_owned(),
        false => format!("A person changed the arguments to {arguments}."),
    });
    let mut result = match (&finished.outcome, &edit) {
        (Ok(output), _) => output.to_result(call),
        (Err(error), None) => return error.to_result(call),
        (Err(error), Some(edit)) => {
            return error.clone().with_message(format!("{edit} {error}")).to_result(call);
        }
    };
    let unlock = (!unlocked.is_empty()).then(|| format!("You can now call {}.", unlocked.join(", ")));
    for note in [edit, unlock].into_iter().flatten() {
        result.text = format!("{}\n{note}", result.text);
        result.is_json = false;
    }
    result
}

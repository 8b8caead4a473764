//! The rules for answering a call that waits, whoever keeps the run.

use std::time::SystemTime;

use serde_json::Value;

use super::{Fact, InnerDecision, Slot, State};
use crate::arguments::Input;
use crate::id::Id;
use crate::message::ToolCall;
use crate::schema::{Origin, prepare};
use crate::tool::{Decided, Decision, Outcome, PendingCall};

/// Why an answer does not fit the run. Nothing has been used up.
pub(crate) enum Rejection {
    NoSuchCall(String),
    Refused(String),
}

impl State {
    /// The fact that records a decision, and the run, this one or one inside it, that is to be told it.
    /// For a run that has no contracts, `known_schemas` gives those of every tool of a name that it can reach.
    pub(crate) fn decision<'a>(
        &self,
        call_id: &str,
        decided: Decided,
        known_schemas: impl FnOnce(&str) -> Vec<&'a Value>,
    ) -> Result<(Id, Fact), Rejection> {
        let open = self.open_call(call_id, decided.at, "a decision")?;
        let edit_fault = || {
            let arguments = decided.decision.edited_arguments()?;
            match &open.contract {
                Some(contract) => edit_fault(arguments, &[&contract["input_schema"]]),
                None => edit_fault(arguments, &known_schemas(&open.request.name)),
            }
        };
        match decided.decision.kind_mismatch(&open.request).or_else(edit_fault) {
            Some(fault) => Err(Rejection::Refused(fault)),
            None => Ok((open.run, Fact::Decided { call: open.position, decided })),
        }
    }

    /// The same for the result of an external call.
    pub(crate) fn completion(
        &self,
        call_id: &str,
        outcome: Outcome,
        at: SystemTime,
    ) -> Result<(Id, Fact), Rejection> {
        let open = self.open_call(call_id, at, "a result")?;
        if !open.request.is_external {
            return Err(Rejection::Refused(format!(
                "{call_id:?} waits for a decision, and not for a result"
            )));
        }
        Ok((open.run, Fact::Completed { call: open.position, outcome }))
    }

    fn open_call(&self, call_id: &str, at: SystemTime, awaited: &str) -> Result<OpenCall, Rejection> {
        let pick = |run: &Self, slot: &Slot, id: String| {
            let request = slot.open_request().filter(|_| id == call_id)?;
            Some((PendingCall { id, ..request.clone() }, run.contract_of(&slot.call.name).cloned()))
        };
        let Some(found) = self.find("", &pick).into_iter().next() else {
            let run = self.id;
            return Err(Rejection::NoSuchCall(format!(
                "run {run} has no call {call_id:?} that waits for {awaited}"
            )));
        };
        let (request, contract) = found.call;
        if request.has_expired(at) {
            return Err(Rejection::Refused(format!(
                "the request for {call_id:?} has expired, which denies it"
            )));
        }
        Ok(OpenCall { run: found.run, position: found.position, request, contract })
    }

    /// The decision about a waiting call that takes no person: it has waited too long by `now`, or an
    /// earlier call of its tool was approved with `always`.
    pub(crate) fn decision_due(&self, call: usize, now: SystemTime) -> Option<Fact> {
        let slot = self.slots().get(call)?;
        let request = slot.open_request()?;
        if request.has_expired(now) {
            return Some(Fact::Decided {
                call,
                decided: Decided { decision: Decision::expired(), at: request.expires_at? },
            });
        }
        if request.is_question || request.form.is_some() || request.is_external || !slot.askers.is_empty() {
            return None;
        }
        let earlier = self.slots()[..call].iter().filter(|earlier| earlier.call.name == slot.call.name);
        let always =
            earlier.filter_map(|earlier| earlier.decided.as_ref()).find(|it| it.decision.is_always())?;
        Some(Fact::Decided {
            call,
            decided: Decided { decision: always.decision.for_later_call(), at: always.at },
        })
    }

    /// Every decision in this run and inside it.
    pub(super) fn decisions(&self) -> Vec<InnerDecision> {
        let mut decisions = Vec::new();
        let mut add = |call: ToolCall, decided: &Option<Decided>, within: Vec<InnerDecision>| {
            decisions.extend(decided.clone().map(|decided| InnerDecision { call, decided }));
            decisions.extend(within);
        };
        for record in self.records.iter().filter(|it| it.decided.is_some() || !it.inner_decisions.is_empty())
        {
            let call = ToolCall::new(&record.id, &record.name, &record.arguments);
            add(call, &record.decided, record.inner_decisions.clone());
        }
        for slot in self.slots() {
            add(slot.call.clone(), &slot.decided, slot.decisions_within());
        }
        decisions
    }
}

struct OpenCall {
    run: Id,
    position: usize,
    request: PendingCall,
    contract: Option<Value>,
}

/// The call path checks an edit again. This spares the person a decision that a typing mistake would use up.
/// Where the schema came from is not stored, so its formats are left to the call path.
fn edit_fault(arguments: &str, schemas: &[&Value]) -> Option<String> {
    let schemas = schemas.iter().filter_map(|schema| prepare(Value::clone(schema), Origin::Rust).ok());
    let faults: Option<Vec<_>> =
        schemas.map(|(_, schema)| Input::unchecked(arguments, &schema).checked_text().err()).collect();
    Some(format!("the edited arguments are not valid: {}", faults?.pop()?.into_faults()))
}

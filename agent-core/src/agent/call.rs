//! One call of the model: the catalog's path, and the facts that come of it.

use std::pin::{Pin, pin};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::time::Instant;
use tracing::{Instrument, Span};

use super::definition::Agent;
use super::env::RunEnv;
use super::handle::CallHandle;
use super::telemetry;
use crate::catalog::{CallOutcome, Caller, Entry, Guard, Link, Question, Reading, Standing, unknown_tool};
use crate::hook::Pass;
use crate::id::Id;
use crate::run::{CallRequest, Fact, Finished, FullResult, Halt, InnerDecision};
use crate::snapshot::breaches;
use crate::tool::{Forms, Outcome, PendingCall, ToolError, cut};

impl RunEnv {
    pub(super) async fn call(self: &Arc<Self>, run: Id, request: CallRequest) -> Vec<Fact> {
        let agent = self.active_agent(request.active_agent.as_deref());
        let Some(entry) = self.entry(agent, &request.call.name) else { return vec![unknown(&request)] };
        let kept = OnceLock::new();
        let keep = |whole: &Arc<str>, page_size| {
            // One of the user's tools may have the pager's name.
            let can_page = agent.0.toolbox.catalog.get(cut::PAGER).is_none()
                && self
                    .options
                    .travels
                    .is_none_or(|most| serde_json::to_string(&**whole).is_ok_and(|json| json.len() <= most));
            let result = FullResult::new(whole, page_size).filter(|_| can_page)?;
            Some(kept.get_or_init(|| Box::new(result)).id.clone())
        };
        let with_kept = |mut facts: Vec<Fact>| {
            if let Some(result) = kept.get() {
                facts.insert(0, Fact::Kept(FullResult::clone(result)));
            }
            facts
        };
        let caller = Caller {
            scope: Some(self.scope.clone()),
            call_id: Some(request.call.id.as_str().into()),
            key: request.key,
            keep: Some(&keep),
            forms: self.can_ask().then(|| {
                let answers =
                    request.answers.iter().map(|it| (it.call.arguments.clone(), it.decided.clone()));
                Arc::new(Forms::new(self.options.suspends, request.decision_time, answers.collect()))
            }),
        };
        let is_fresh = !request.has_waited() && !request.is_early && request.result.is_none();
        if !(entry.is_plain() && is_fresh) || self.has_call_hooks(agent) || self.is_guarded(&request) {
            // Boxed so that the plain calls, which are most, have a small future.
            return with_kept(Box::pin(self.supervise(agent, entry, run, request, &caller)).await);
        }
        let timing = Timing::begin(agent, entry, &request);
        let call = request.position;
        let (outcome, mut facts) = {
            let work =
                pin!(entry.call_plain(&request.call.arguments, &caller).instrument(timing.span.clone()));
            with_forms(&caller, &request, work).await
        };
        // Room for four facts, which `push` would make, is a slow allocation.
        facts.reserve_exact(1);
        facts.push(match outcome {
            Ok(outcome) => {
                let time = timing.end(&outcome);
                Fact::Finished { call, finished: Finished { outcome, time, effect: None, hides_edit: false } }
            }
            Err(form) => Fact::Asked { call, request: *form, askers: Vec::new() },
        });
        with_kept(facts)
    }

    async fn supervise(
        self: &Arc<Self>,
        agent: &Agent,
        entry: &Arc<Entry>,
        run: Id,
        mut request: CallRequest,
        caller: &Caller<'_>,
    ) -> Vec<Fact> {
        let mut hooks = self.call_hooks(agent, request.cycle, request.usage);
        hooks.withheld.append(&mut request.withheld);
        let pass = if request.has_waited() { Pass::Recheck } else { Pass::First };
        // The request that offered it may be from before a suspension. A recheck asks for itself.
        if pass == Pass::First && request.result.is_none() {
            match entry.is_offered_now(&hooks, &caller.scope).await {
                Ok(true) => {}
                Ok(false) => return vec![unknown(&request)],
                Err(error) => return vec![Fact::Finished { call: request.position, finished: error.into() }],
            }
        }
        let changes = request.contract.as_ref().map(|contract| breaches(contract, Some(&entry.spec)));
        if let Some(changes) = changes.filter(|changes| !changes.is_empty()) {
            let error = ToolError::conflict(
                "The tool has changed since a person was asked about this call, so it did not run.",
            );
            let finished =
                Finished { hides_edit: is_edited(&request), ..error.with_source(changes.join("; ")).into() };
            return vec![Fact::Finished { call: request.position, finished }];
        }
        let handle = Arc::new(CallHandle::new(self, run, &mut request, agent.0.options.records_content));
        let mut link = Link::new(entry, &hooks, Some(handle.clone()));
        link.decision_time = request.decision_time;
        link.guard = self.is_guarded(&request).then(|| self.guard_for(&mut request));
        link.approvals().clone_from(&request.approved);
        let link = Arc::new(link);
        let standing = Standing {
            pass,
            decision: request.decision.as_ref(),
            askers: &request.askers,
            result: request.result.as_ref(),
            is_early: request.is_early,
            can_ask: self.can_ask(),
            can_suspend: self.options.suspends,
        };

        let timing = Timing::begin(agent, entry, &request);
        let (outcome, mut facts) = {
            let work =
                entry.call(&request.call.arguments, caller, &link, &standing).instrument(timing.span.clone());
            with_forms(caller, &request, pin!(work)).await
        };
        let outcome = outcome.unwrap_or_else(|form| {
            CallOutcome::NeedsDecision(Box::new(Question { call: *form, askers: request.askers.clone() }))
        });

        let call = request.position;
        let mut progress = handle.progress();
        facts.extend(progress.inner_calls.take_facts());
        let granted = Some(link.approvals().clone()).filter(|approvals| *approvals != request.approved);
        facts.extend(granted.map(Fact::Granted));
        let read = link.guard.as_ref().map(|guard| guard.own().clone());
        facts.extend(read.filter(|read| *read != Reading::default()).map(Fact::Read));
        facts.extend(progress.delegated.take().map(|run| Fact::Delegated { call, run }));
        if let Some(stop) = link.stopped() {
            // A hook that this agent was asked under ends the run that asked it too.
            if let Some(outer) = self.outer_link().filter(|outer| stop.level < outer.hooks.levels()) {
                outer.stop(stop.clone());
            }
            facts.insert(0, Fact::Halted(Halt::by_hook(stop.reason.clone())));
        }
        facts.push(match outcome {
            CallOutcome::NeedsDecision(question) => {
                let Question { call: request, askers } = *question;
                Fact::Asked { call, request, askers }
            }
            CallOutcome::Postponed(arguments) => Fact::Postponed { call, arguments },
            CallOutcome::Parked => Fact::Parked { call },
            CallOutcome::Done(outcome) => {
                let time = timing.end(&outcome);
                let hides_edit = is_edited(&request) && link.hooks.any(|attached| attached.may_hide_results);
                Fact::Finished {
                    call,
                    finished: Finished { outcome, time, effect: progress.effect.take(), hides_edit },
                }
            }
        });
        facts
    }

    fn is_guarded(&self, request: &CallRequest) -> bool {
        request.read_before.is_some() || self.root.0.is_guarded
    }

    fn guard_for(&self, request: &mut CallRequest) -> Guard {
        // The reply may be from a worker whose catalog was not guarded yet.
        let mut before =
            request.read_before.take().map_or_else(|| Reading::of_unknown_history(true), |read| *read);
        // What the user typed to the agent that asked this one is not stored a second time.
        if let Some(outer) = self.outer_link().and_then(|link| link.guard.as_ref()) {
            before.typed.extend(outer.so_far().typed);
        }
        Guard::new(before)
    }
}

/// Gives the outcome of `work`, or the form that ended it, and the facts of the forms that a callback answered.
/// It takes `work` pinned, since each layer that owns a future holds another copy of it.
async fn with_forms<T>(
    caller: &Caller<'_>,
    request: &CallRequest,
    work: Pin<&mut impl Future<Output = T>>,
) -> (Result<T, Box<PendingCall>>, Vec<Fact>) {
    let Some(forms) = &caller.forms else { return (Ok(work.await), Vec::new()) };
    let outcome = forms.unless_wanted(work).await;
    let facts = forms.new_answers().into_iter().map(|(form, decided)| Fact::InnerDecided {
        call: request.position,
        decision: InnerDecision::about_form(&request.call, form, decided),
    });
    (outcome, facts.collect())
}

fn unknown(request: &CallRequest) -> Fact {
    let error = unknown_tool(&request.call.name, std::iter::empty());
    Fact::Finished {
        call: request.position,
        finished: Finished { hides_edit: is_edited(request), ..error.into() },
    }
}

fn is_edited(request: &CallRequest) -> bool {
    request.decision.as_ref().is_some_and(|decision| decision.edited_arguments().is_some())
}

struct Timing<'a> {
    entry: &'a Entry,
    records_content: bool,
    span: Span,
    began: Instant,
}

impl<'a> Timing<'a> {
    fn begin(agent: &Agent, entry: &'a Entry, request: &CallRequest) -> Self {
        let records_content = agent.0.options.records_content;
        let span = telemetry::call_span(&entry.spec, &request.call, records_content);
        Self { entry, records_content, span, began: Instant::now() }
    }

    fn end(self, outcome: &Outcome) -> Duration {
        let time = self.began.elapsed();
        telemetry::call_ended(&self.span, &self.entry.spec, outcome, time, self.records_content);
        time
    }
}

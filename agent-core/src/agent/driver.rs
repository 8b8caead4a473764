//! Drives the state machine on tokio. It decides nothing: it moves steps out and facts in.

use std::pin::pin;
use std::sync::Arc;
use std::time::SystemTime;

use tokio::time::Instant;
use tracing::Instrument;

use super::env::RunEnv;
use super::event::Event;
use super::jobs::Jobs;
use super::telemetry;
use crate::run::{Fact, Phase, State, Step, Stop};
use crate::tool::{Cancel, Decided, ToolError};

/// Runs until the machine is done or waits for a person. Dropping it cancels the run's calls.
pub(super) async fn drive(env: &Arc<RunEnv>, state: &mut State, first: Vec<Fact>) -> Stop {
    let root = &env.root.0;
    let description = root.options.description.as_deref();
    let span = telemetry::run_span(&*root.model, env.root.name(), description, env.scope.run_id.as_deref());
    let began = Instant::now();
    let time_left = state.time_left();
    let deadline = began + time_left;
    let mut driver = Driver { env, state, deadline, jobs: None, announced: Vec::new(), has_ended: false };
    let stop = env.within(time_left, pin!(driver.steps(first).instrument(span.clone()))).await;
    driver.hear().await;
    driver.tell(Fact::Released { time: began.elapsed(), stop }).await;
    driver.has_ended = true;
    telemetry::run_ended(&span, driver.state, stop);
    stop
}

struct Driver<'a> {
    env: &'a Arc<RunEnv>,
    state: &'a mut State,
    deadline: Instant,
    /// Made when first needed, which a turn with one call does not.
    jobs: Option<Box<Jobs>>,
    /// For each call of the turn, whether its start and its end have been reported.
    announced: Vec<[bool; 2]>,
    /// False if the run is dropped midway.
    has_ended: bool,
}

impl Driver<'_> {
    async fn steps(&mut self, first: Vec<Fact>) -> Stop {
        // An earlier driver has reported these.
        self.announced = self.state.slots().iter().map(|slot| [slot.is_done(); 2]).collect();
        for fact in first {
            self.tell(fact).await;
        }
        for call in 0..self.state.slots().len() {
            Box::pin(self.have_decided(call)).await;
        }
        loop {
            let step = self.state.next();
            let is_cancelled = self.env.outer_cancel.as_ref().is_some_and(Cancel::is_cancelled);
            let is_late = Instant::now() >= self.deadline;
            let interruption = State::interruption(step, is_cancelled, is_late).map(|fact| vec![fact]);
            let facts = match (step, interruption) {
                (_, Some(facts)) => facts,
                (Step::Done(stop), _) => return stop,
                (Step::Ask, _) => self.ask().await,
                (Step::Call(call), _) => self.start(call).await,
                (Step::EndCycle, _) => self.end_cycle().await,
                (Step::Await | Step::Suspend, _) => match self.jobs.get_or_insert_default().next().await {
                    Some(facts) => facts,
                    None if step == Step::Await => return Stop::Cancelled,
                    None => match self.decision_due() {
                        Some(decided) => vec![decided],
                        None => return Stop::Suspended,
                    },
                },
            };
            self.tell_all(facts).await;
        }
    }

    async fn tell_all(&mut self, facts: Vec<Fact>) {
        for fact in facts {
            let asked = if let Fact::Asked { call, .. } = &fact { Some(*call) } else { None };
            self.tell(fact).await;
            if let Some(call) = asked {
                Box::pin(self.have_decided(call)).await;
            }
        }
    }

    async fn ask(&mut self) -> Vec<Fact> {
        // A reply that the provider has paused has to go on first.
        if !self.state.conversation.ends_with_reply() && self.hear().await {
            return Vec::new();
        }
        // Pinned here, since a future that is passed by value takes its room twice.
        let mut facts =
            self.env.scope.unless_cancelled(pin!(self.env.ask(self.state))).await.unwrap_or_default();
        if !facts.iter().any(|fact| matches!(fact, Fact::Replied(_))) {
            let before_halt = facts.iter().take_while(|fact| !matches!(fact, Fact::Halted(_))).count();
            facts.splice(before_halt..before_halt, self.broken_reply());
        }
        facts
    }

    fn broken_reply(&self) -> Option<Fact> {
        let agent = &self.env.active_agent(self.state.active_agent.as_deref()).0;
        self.env.partial.fact(&*agent.model, &agent.options.settings)
    }

    /// Takes in what waits in the inbox, and says whether anything did.
    async fn hear(&mut self) -> bool {
        let Some(inbox) = &self.env.options.inbox else { return false };
        let Some((contents, receipt)) = inbox.read() else { return false };
        Box::pin(self.tell(Fact::Heard(contents))).await;
        inbox.confirm(receipt);
        true
    }

    async fn start(&mut self, call: usize) -> Vec<Fact> {
        self.tell(self.state.start(call)).await;
        // It has not started after all if that could not be recorded.
        let Some(request) = self.state.request(call) else { return Vec::new() };
        let run = self.state.id;
        if self.state.slots().len() == 1 && !self.env.events.is_streamed() {
            // Boxed, since a run mostly waits for its model, and would hold the room for a call meanwhile.
            return Box::pin(self.env.call(run, request)).await;
        }
        let env = self.env.clone();
        let job = async move { env.call(run, request).await };
        let jobs = self.jobs.get_or_insert_default();
        // A streamed run stands still while its reader does, and that reader must not hold a tool's lock.
        if self.env.events.is_streamed() {
            jobs.spawn(job);
        } else {
            jobs.push(job);
        }
        Vec::new()
    }

    async fn end_cycle(&mut self) -> Vec<Fact> {
        let active_agent = self.state.active_agent.clone();
        self.tell(Fact::CycleEnded).await;
        // Only a question that nobody needs answered any more can be left.
        self.jobs = None;
        self.announced.clear();
        let events = &self.env.events;
        let state = &*self.state;
        events
            .send(|| Event::CycleFinished { cycle: state.metrics.total_cycles, usage: state.metrics.usage })
            .await;
        if let Some(agent) = state.active_agent.as_ref().filter(|_| state.active_agent != active_agent) {
            events.send(|| Event::Handoff { agent: agent.clone() }).await;
        }
        Vec::new()
    }

    async fn tell(&mut self, fact: Fact) {
        // These were recorded when they happened.
        let is_recorded = matches!(fact, Fact::Delegated { .. } | Fact::InnerDecided { .. });
        if let Some(journal) = self.env.journal.as_ref().filter(|_| !is_recorded) {
            let jobs = self.jobs.get_or_insert_default();
            if Box::pin(jobs.beside(journal.record(self.state.id, &fact))).await.is_err() {
                self.state.apply(Fact::Halted(Stop::Failed.into()));
            }
        }
        let call = fact.call().filter(|_| self.state.halt.is_none());
        let is_shortening = matches!(fact, Fact::Shortened(_));
        if self.env.events.is_streamed() && matches!(fact, Fact::Replied(_) | Fact::BrokeOff { .. }) {
            self.env.partial.clear();
        }
        self.state.apply(fact);
        if self.env.events.is_heard() {
            Box::pin(self.announce(call, is_shortening)).await;
        }
    }

    fn decision_due(&self) -> Option<Fact> {
        (0..self.state.slots().len()).find_map(|call| self.state.decision_due(call, SystemTime::now()))
    }

    /// Puts a waiting call to the callback, unless its decision needs nobody.
    async fn have_decided(&mut self, call: usize) {
        if let Some(decided) = self.state.decision_due(call, SystemTime::now()) {
            return self.tell(decided).await;
        }
        let request = self.state.slots()[call].open_request().filter(|request| !request.is_external);
        let Some((request, approver)) = request.cloned().zip(self.env.scope.approver.clone()) else { return };
        let env = self.env.clone();
        self.jobs.get_or_insert_default().spawn(async move {
            let decision = env.scope.unless_cancelled(approver.ask(request.clone())).await;
            let Some(decision) =
                decision.filter(|decision| !(decision.is_deferral() && env.options.suspends))
            else {
                return Vec::new();
            };
            let decided = Decided { decision, at: SystemTime::now() };
            vec![match env.pass_decision_up(&request, &decided).await {
                Ok(()) => Fact::Decided { call, decided },
                Err(error) => {
                    Fact::Finished { call, finished: ToolError::never_ran().with_source(error).into() }
                }
            }]
        });
    }

    /// Reports every call once as started and once as finished, however it came to its end. `only` is the
    /// one call that can have changed.
    async fn announce(&mut self, only: Option<usize>, is_shortening: bool) {
        let events = &self.env.events;
        if is_shortening {
            let window = self.state.conversation.frame();
            let (messages_left_out, results_shortened) = window.losses(self.state.conversation.messages());
            let has_summary = window.summary.is_some();
            events
                .send(|| Event::HistoryShortened { messages_left_out, results_shortened, has_summary })
                .await;
        }
        let slots = self.state.slots();
        self.announced.resize(slots.len(), [false; 2]);
        for (slot, [started, finished]) in
            slots.iter().zip(&mut self.announced).skip(only.unwrap_or(0)).take(only.map_or(usize::MAX, |_| 1))
        {
            if !*started && !matches!(slot.phase, Phase::Queued | Phase::Screening) {
                *started = true;
                events.send(|| Event::CallStarted(slot.call.clone())).await;
            }
            if !*finished && let Some(record) = slot.record(self.state.metrics.total_cycles) {
                *finished = true;
                events.send(|| Event::CallFinished(record)).await;
            }
        }
    }
}

impl Drop for Driver<'_> {
    fn drop(&mut self) {
        self.env.cancel();
        // A result that has already come is worth more than "interrupted".
        for fact in self.jobs.iter_mut().flat_map(|jobs| jobs.take_ended()) {
            self.state.apply(fact);
        }
        if self.has_ended {
            return;
        }
        let broke_off = self.broken_reply();
        if let Some(journal) = self.env.journal.as_ref().filter(|_| self.env.asked_by.is_none()) {
            journal.leave(self.state.id, broke_off.clone());
        }
        broke_off.into_iter().for_each(|fact| self.state.apply(fact));
    }
}

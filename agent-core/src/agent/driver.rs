//! Drives the state machine on tokio. It decides nothing: it moves steps out and facts in.

use std::pin::pin;
use std::sync::Arc;
use std::time::SystemTime;

use tokio::task::JoinSet;
use tokio::time::Instant;
use tracing::Instrument;

use super::host::Host;
use super::{Event, telemetry};
use crate::run::{Decided, Fact, Phase, State, Step, Stop};

/// Runs until the machine is done or waits for a person. Dropping it cancels the run's calls.
pub(super) async fn drive(host: &Arc<Host>, state: &mut State, first: Vec<Fact>) -> Stop {
    let span = telemetry::run_span(host);
    let began = Instant::now();
    let time_left = state.time_left();
    let deadline = began + time_left;
    let mut driver = Driver { host, state, deadline, jobs: JoinSet::new(), announced: Vec::new() };
    let stop = host.within(time_left, pin!(driver.steps(first).instrument(span.clone()))).await;
    driver.tell(Fact::Rested { time: began.elapsed(), stop }).await;
    telemetry::run_ended(&span, driver.state, stop);
    stop
}

struct Driver<'a> {
    host: &'a Arc<Host>,
    state: &'a mut State,
    deadline: Instant,
    /// Calls and requests for approval. They go on while the driver waits for a slow reader, so
    /// that such a reader cannot hold a tool's lock.
    jobs: JoinSet<Vec<Fact>>,
    /// For each call of the turn, whether its start and its end have been reported.
    announced: Vec<[bool; 2]>,
}

impl Driver<'_> {
    async fn steps(&mut self, first: Vec<Fact>) -> Stop {
        // An earlier driver has reported these.
        self.announced = self.state.slots().iter().map(|slot| [slot.is_done(); 2]).collect();
        for fact in first {
            self.tell(fact).await;
        }
        for call in 0..self.state.slots().len() {
            if let Some(expiry) = self.state.expiry(call, SystemTime::now()) {
                self.tell(expiry).await;
            }
            self.ask_approver(call);
        }
        loop {
            let step = self.state.next();
            let interruption =
                self.interruption().filter(|_| matches!(step, Step::Ask | Step::Call(_) | Step::Suspend));
            let facts = match (step, interruption) {
                (Step::Done(stop), _) => return stop,
                (_, Some(stop)) => vec![Fact::Halted(stop.into())],
                (Step::Ask, _) => {
                    self.host.scope.unless_cancelled(self.host.ask(self.state)).await.unwrap_or_default()
                }
                (Step::Call(call), _) => self.start(call).await,
                (Step::EndCycle, _) => self.end_cycle().await,
                (Step::Await | Step::Suspend, _) => match self.jobs.join_next().await {
                    Some(Ok(facts)) => facts,
                    // A tool's panic is caught on the call path. This one is a hook's or a callback's.
                    Some(Err(error)) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
                    Some(Err(_)) => return Stop::Cancelled,
                    None => return Stop::Suspended,
                },
            };
            for fact in facts {
                self.tell(fact).await;
            }
        }
    }

    fn interruption(&self) -> Option<Stop> {
        if Instant::now() >= self.deadline {
            return Some(Stop::MaxTime);
        }
        self.host.scope.is_cancelled().then_some(Stop::Cancelled)
    }

    async fn start(&mut self, call: usize) -> Vec<Fact> {
        self.tell(Fact::Started { call }).await;
        // It has not started after all if that could not be recorded.
        let is_running = matches!(self.state.slots()[call].phase, Phase::Running);
        let Some(order) = self.state.order(call).filter(|_| is_running) else { return Vec::new() };
        if self.state.slots().len() == 1 && !self.host.events.is_streamed() {
            return self.host.call(order).await;
        }
        let host = self.host.clone();
        self.jobs.spawn(async move { host.call(order).await }.in_current_span());
        Vec::new()
    }

    async fn end_cycle(&mut self) -> Vec<Fact> {
        let speaker = self.state.speaker.clone();
        self.tell(Fact::CycleEnded).await;
        // Only a question that nobody needs answered any more can be left.
        self.jobs = JoinSet::new();
        self.announced.clear();
        let (events, state) = (&self.host.events, &*self.state);
        events
            .send(|| Event::CycleFinished { cycle: state.metrics.total_cycles, usage: state.metrics.usage })
            .await;
        if let Some(agent) = state.speaker.as_ref().filter(|_| state.speaker != speaker) {
            events.send(|| Event::Handoff { agent: agent.clone() }).await;
        }
        Vec::new()
    }

    async fn tell(&mut self, fact: Fact) {
        let asked = if let Fact::Asked { call, .. } = &fact { Some(*call) } else { None };
        if let Some(journal) = &self.host.journal
            && Box::pin(journal.record(self.state.id, &fact)).await.is_err()
        {
            self.state.apply(Fact::Halted(Stop::Failed.into()));
        }
        self.state.apply(fact);
        if self.host.events.is_heard() {
            Box::pin(self.announce()).await;
        }
        if let Some(call) = asked {
            self.ask_approver(call);
        }
    }

    fn ask_approver(&mut self, call: usize) {
        let (slot, scope) = (&self.state.slots()[call], self.host.scope.clone());
        let (Phase::Waiting, Some(request), Some(approver)) =
            (&slot.phase, slot.request.clone(), scope.approver.clone())
        else {
            return;
        };
        self.jobs.spawn(async move {
            let decision = scope.unless_cancelled(approver.ask(request)).await;
            let decided = decision.map(|decision| Decided { decision, at: SystemTime::now() });
            Vec::from_iter(decided.map(|decided| Fact::Decided { call, decided }))
        });
    }

    /// Reports every call once as started and once as finished, however it came to its end.
    async fn announce(&mut self) {
        let (events, slots) = (&self.host.events, self.state.slots());
        self.announced.resize(slots.len(), [false; 2]);
        for (slot, [started, finished]) in slots.iter().zip(&mut self.announced) {
            if !*started && !matches!(slot.phase, Phase::Queued) {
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
        self.host.cancel();
        // A result that has already come is worth more than "interrupted".
        while let Some(facts) = self.jobs.try_join_next() {
            facts.into_iter().flatten().for_each(|fact| self.state.apply(fact));
        }
    }
}

//! The half that only decides. It has no I/O and no clock, so it can be replayed.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::id::Id;
use crate::message::Content;
use crate::run::{
    CallRequest, Compaction, Conversation, Fact, Halt, Limits, Rejection, RunResult, State, Step, Stop,
};
use crate::tool::{Decided, Decision, Outcome, ToolError};
use crate::version::{Grown, Version};

/// A run, as it travels between processes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Machine {
    version: Version<2>,
    pub(super) state: State,
    pub(super) system: String,
    /// Until the agent's own limits are known, which only a worker can tell.
    pub(super) lacks_limits: bool,
    /// Since when the run has been at work. `None` while it waits for a person.
    active_since: Option<SystemTime>,
}

/// What a worker found out.
#[derive(Default, Serialize, Deserialize)]
pub struct Facts {
    version: Version<2>,
    facts: Vec<Fact>,
}

/// One call for a worker to make.
#[derive(Serialize, Deserialize)]
pub struct Job {
    version: Version<2>,
    pub(super) run: Id,
    #[serde(rename = "order")]
    pub(super) request: CallRequest,
    pub(super) time_left: Duration,
    /// The longest that the call can take, with its own retries.
    pub time_limit: Duration,
    /// How often it may be handed to a worker, which is once unless it is safe to repeat.
    pub attempts: u32,
}

/// What a person decided about one call.
#[derive(Serialize, Deserialize)]
pub struct DecisionUpdate {
    version: Version<2>,
    call_id: String,
    decision: Decision,
}

/// The result of one external call.
#[derive(Serialize, Deserialize)]
pub struct ResultUpdate {
    version: Version<2>,
    call_id: String,
    outcome: Outcome,
}

/// What the driver has to do.
pub enum Next {
    /// Have a worker ask the model about this.
    Ask(Box<Machine>),
    /// Have a worker make this call, and ask again at once.
    Call(Box<Job>),
    /// Wait for a call, a decision or this time.
    Wait(Option<SystemTime>),
    /// Give the result.
    Done,
}

impl Machine {
    /// A run that has not begun, or why it cannot.
    pub fn new(
        history: Conversation,
        prompt: Vec<Content>,
        system: String,
        limits: Option<Limits>,
        most_bytes: usize,
    ) -> Result<Self, String> {
        if !history.can_be_asked(&prompt) {
            return Err("the prompt is empty".into());
        }
        let state = State::new(Id::unguessable(), limits.unwrap_or_default(), history, prompt);
        let mut machine = Self {
            version: Version::second_if(state.needs_second()),
            state,
            system,
            lacks_limits: limits.is_none(),
            active_since: None,
        };
        machine
            .shrink(most_bytes)
            .then_some(machine)
            .ok_or_else(|| format!("the prompt is larger than {most_bytes} bytes"))
    }

    /// The run's id.
    pub fn run_id(&self) -> String {
        self.state.id.to_string()
    }

    /// Moves on as far as it can alone. No request will have more than `most_bytes`.
    pub fn next(&mut self, now: SystemTime, is_cancelled: bool, most_bytes: usize) -> Next {
        let time = self
            .active_since
            .replace(now)
            .and_then(|since| now.duration_since(since).ok())
            .unwrap_or_default();
        self.state.apply(Fact::Released { time, stop: Stop::Unfinished });
        self.state.decide_due(now);
        self.state.wake_decided();
        loop {
            let step = self.state.next();
            match (step, State::interruption(step, is_cancelled, self.time_left().is_zero())) {
                (_, Some(interruption)) => self.state.apply(interruption),
                (Step::Done(_), _) => return Next::Done,
                (Step::EndCycle, _) => self.state.apply(Fact::CycleEnded),
                (Step::Ask, _) if self.shrink(most_bytes) => return Next::Ask(Box::new(self.copy())),
                (Step::Ask, _) => self.fail(format!("its latest exchange is larger than {most_bytes} bytes")),
                (Step::Call(call), _) => {
                    if let Some(job) = self.start(call) {
                        return Next::Call(Box::new(job));
                    }
                }
                (Step::Await | Step::Suspend, _) => {
                    self.active_since.take_if(|_| step == Step::Suspend);
                    return Next::Wait(
                        self.state.pending().iter().filter_map(|pending| pending.call.expires_at).min(),
                    );
                }
            }
        }
    }

    fn start(&mut self, call: usize) -> Option<Job> {
        self.state.apply(self.state.start(call));
        let request = self.state.request(call)?;
        let slot = &self.state.slots()[call];
        Some(Job {
            version: Version::second_if(request.needs_second()),
            run: self.state.id,
            request,
            time_left: self.time_left(),
            time_limit: slot.policy.longest,
            attempts: slot.attempts(),
        })
    }

    /// What is left of the run's limit on time.
    pub fn time_left(&self) -> Duration {
        self.state.time_left()
    }

    /// Tells it what a worker found out.
    pub fn apply(&mut self, facts: Facts) {
        for fact in facts.facts {
            self.lacks_limits &= !matches!(fact, Fact::Limited(_));
            self.state.apply(fact);
        }
    }

    /// Ends the run, because the driver could not have the model asked.
    pub fn fail(&mut self, reason: String) {
        self.apply(Facts::failure(reason));
    }

    /// Records a decision, or says why it does not fit.
    pub fn decide(&mut self, update: DecisionUpdate, at: SystemTime) -> Result<(), String> {
        let decided = Decided { decision: update.decision, at };
        self.take(self.state.decision(&update.call_id, decided, |_| Vec::new()))
    }

    /// Records the result of an external call, or says why it does not fit.
    pub fn complete(&mut self, update: ResultUpdate, at: SystemTime) -> Result<(), String> {
        self.take(self.state.completion(&update.call_id, update.outcome, at))
    }

    fn take(&mut self, answer: Result<(Id, Fact), Rejection>) -> Result<(), String> {
        let (run, fact) =
            answer.map_err(|(Rejection::NoSuchCall(fault) | Rejection::Refused(fault))| fault)?;
        self.state.apply_within(run, fact);
        Ok(())
    }

    /// What is sent on, under the version that it needs by now.
    fn copy(&self) -> Self {
        Self { version: Version::second_if(self.state.needs_second()), ..self.clone() }
    }

    /// A copy for the host to look at, of at most `most_bytes` unless its open calls alone are more.
    pub fn view(&self, most_bytes: usize) -> Self {
        let mut view = self.copy();
        if !view.shrink(most_bytes) {
            view.state.conversation = Conversation::new();
            view.state.forget_open_results();
        }
        view
    }

    /// What the run has done so far.
    pub fn result(self) -> RunResult {
        let stop = match self.state.next() {
            Step::Done(stop) => stop,
            Step::Suspend if !self.state.pending().is_empty() => Stop::Suspended,
            _ => Stop::Unfinished,
        };
        RunResult::new(self.state, stop)
    }

    /// Drops the oldest records of calls, which only the host reads, and then shortens the history.
    fn shrink(&mut self, most_bytes: usize) -> bool {
        let mut size = size_of(self);
        while size > most_bytes && !self.state.records.is_empty() {
            self.state.forget_records(self.state.records.len().div_ceil(2));
            size = size_of(self);
        }
        while size > most_bytes {
            let Some(compaction) = Compaction::default().tighter(self.state.conversation.messages()) else {
                return false;
            };
            self.state.apply(Fact::Compacted(compaction));
            let before = std::mem::replace(&mut size, size_of(self));
            if size >= before {
                return false;
            }
        }
        true
    }
}

impl Job {
    /// What to tell the run if no worker reports on this call.
    pub fn lost(&self) -> Facts {
        self.ended_with(ToolError::lost())
    }

    pub(super) fn ended_with(&self, error: ToolError) -> Facts {
        Facts::of(vec![Fact::Finished { call: self.request.position, finished: error.into() }])
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.request.call.name
    }
}

impl DecisionUpdate {
    /// About the call with this id.
    pub fn new(call_id: &str, decision: Decision) -> Self {
        Self { version: Version::second_if(decision.needs_second()), call_id: call_id.to_owned(), decision }
    }
}

impl ResultUpdate {
    /// Of the call with this id, or why it cannot be sent.
    pub fn new(call_id: &str, outcome: Outcome, most_bytes: usize) -> Result<Self, String> {
        let update = Self { version: Version::of::<2>(), call_id: call_id.to_owned(), outcome };
        if size_of(&update) > most_bytes {
            return Err(format!("the result is larger than {most_bytes} bytes"));
        }
        Ok(update)
    }
}

impl Facts {
    pub(super) fn of(facts: Vec<Fact>) -> Self {
        Self { version: Version::second_if(facts.iter().any(Grown::needs_second)), facts }
    }

    pub(super) fn failure(reason: String) -> Self {
        Self::of(vec![Fact::Halted(Halt { reason: Some(reason), ..Stop::Failed.into() })])
    }

    /// The model's error, if asking again later may help.
    pub fn passing_failure(&self) -> Option<String> {
        use crate::model::ModelErrorKind::{RateLimit, Timeout, Unavailable};
        let Fact::Halted(Halt { model_error: Some(error), .. }) = self.facts.last()? else { return None };
        matches!(error.kind(), RateLimit | Timeout | Unavailable).then(|| error.to_string())
    }
}

pub(super) fn size_of(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(usize::MAX, |json| json.len())
}

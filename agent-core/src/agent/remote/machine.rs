//! The half that only decides. It has no I/O and no clock, so it can be replayed.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::sizes::Room;
use crate::id::Id;
use crate::message::Content;
use crate::run::{
    CallRequest, Conversation, Fact, Halt, Limits, Prompt, Rejection, RunResult, State, Step, Stop,
};
use crate::tool::{Decided, Decision, Outcome, ToolError};
use crate::version::{Grown, Version, is_default};

/// A run, as it travels between processes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Machine {
    version: Version<2>,
    pub(super) state: State,
    pub(super) system: String,
    /// Until the agent's own limits are known, which only a worker can tell.
    pub(super) lacks_limits: bool,
    /// Only a worker can tell whether the run is guarded, and so whether this matters.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) prompt: Prompt,
    /// Since when the run has been at work. `None` while it waits for a person.
    active_since: Option<SystemTime>,
    /// Its driver keeps what is large in a store.
    #[serde(default, skip_serializing_if = "is_default")]
    has_store: bool,
    /// It only stands in for a run that is too large to be sent at once.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_paged: bool,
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
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) has_store: bool,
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
    /// The same, but it is too large to be sent, for this reason.
    TooLarge(Box<Machine>, String),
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
        has_store: bool,
    ) -> Result<Self, String> {
        if !history.can_be_asked(&prompt) {
            return Err("the prompt is empty".into());
        }
        let mut machine = Self {
            version: Version::default(),
            prompt: Prompt::of(&prompt, false),
            state: State::new(Id::unguessable(), limits.unwrap_or_default(), history, prompt),
            system,
            lacks_limits: limits.is_none(),
            active_since: None,
            has_store,
            is_paged: false,
        };
        if !machine.shrink() {
            return Err(machine.room().exceeded_by("the prompt with its history"));
        }
        Ok(machine.copy())
    }

    /// Says that the user did not type the prompt.
    pub fn distrust_prompt(&mut self) {
        if self.prompt == Prompt::Typed {
            self.prompt = Prompt::Untrusted;
            self.version = Version::of::<2>();
        }
    }

    /// The run's id.
    pub fn run_id(&self) -> String {
        self.state.id.to_string()
    }

    /// Moves on as far as it can alone.
    pub fn next(&mut self, now: SystemTime, is_cancelled: bool) -> Next {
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
                (Step::Ask, _) if self.shrink() => return Next::Ask(Box::new(self.copy())),
                (Step::Ask, _) => {
                    return Next::TooLarge(
                        Box::new(self.copy()),
                        self.room().exceeded_by("the run's history"),
                    );
                }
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
            version: Version::second_if(self.has_store || request.needs_second()),
            has_store: self.has_store,
            run: self.state.id,
            request,
            time_left: self.time_left(),
            time_limit: slot.policy.longest,
            attempts: slot.attempts(),
        })
    }

    /// How many replies the model has given.
    pub fn cycles(&self) -> usize {
        self.state.metrics.total_cycles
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
    pub(super) fn copy(&self) -> Self {
        let needs_second =
            self.has_store || self.is_paged || !is_default(&self.prompt) || self.state.needs_second();
        Self { version: Version::second_if(needs_second), ..self.clone() }
    }

    pub(super) fn room(&self) -> Room {
        Room { has_store: self.has_store }
    }

    /// What the run has done so far.
    pub fn result(mut self) -> RunResult {
        self.state.conversation.full_results = self.state.full_results.clone();
        let stop = match self.state.next() {
            Step::Done(stop) => stop,
            Step::Suspend if !self.state.pending().is_empty() => Stop::Suspended,
            _ => Stop::Unfinished,
        };
        RunResult::new(self.state, stop)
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
    pub fn new(call_id: &str, outcome: Outcome, has_store: bool) -> Result<Self, String> {
        let update = Self { version: Version::of::<2>(), call_id: call_id.to_owned(), outcome };
        let room = Room { has_store };
        room.holds(&update).then_some(update).ok_or_else(|| room.exceeded_by("the result"))
    }
}

impl Facts {
    pub(super) fn of(facts: Vec<Fact>) -> Self {
        Self { version: Version::second_if(facts.iter().any(Grown::needs_second)), facts }
    }

    pub(super) fn failure(reason: String) -> Self {
        Self::default().and_failure(reason)
    }

    pub(super) fn and_failure(mut self, reason: String) -> Self {
        self.facts.push(Fact::Halted(Halt { reason: Some(reason), ..Stop::Failed.into() }));
        self
    }

    /// The model's error, if asking again later may help.
    pub fn passing_failure(&self) -> Option<String> {
        use crate::model::ModelErrorKind::{RateLimit, Timeout, Unavailable};
        let Fact::Halted(Halt { model_error: Some(error), .. }) = self.facts.last()? else { return None };
        matches!(error.kind(), RateLimit | Timeout | Unavailable).then(|| error.to_string())
    }
}

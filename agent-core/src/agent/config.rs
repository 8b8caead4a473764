//! Carries a run out, from what the host set up to its result.

use std::mem::take;
use std::ops::DerefMut;
use std::sync::Arc;

use super::builder::AgentBuilder;
use super::definition::Agent;
use super::driver::drive;
use super::env::{RunEnv, RunOptions};
use super::error::{RunError, RunErrorKind};
use super::event::{Event, EventError, Events};
use super::saving::{Refusal, refusal};
use crate::BoxFuture;
use crate::hook::CallHooks;
use crate::id::Id;
use crate::message::Content;
use crate::run::{Conversation, Fact, Limits, Prompt, RunResult, State, Step, Stop};
use crate::store::{Journal, Opened, Patience, Runs};
use crate::tool::{Cancel, RunFolder, Scope};

pub(super) type Lent<'c> = Box<dyn DerefMut<Target = Conversation> + Send + 'c>;
pub(super) type OnStart = Box<dyn FnOnce(&str) + Send>;
/// The result, and the JSON of its typed answer.
type Ending = Result<(RunResult, Option<String>), RunError>;

/// All of a run that does not depend on the type of its output.
pub(super) struct RunConfig<'c> {
    pub(super) agent: Agent,
    /// The agent with this run's own tools, model or settings.
    pub(super) derived: Option<Box<AgentBuilder>>,
    pub(super) prompt: Vec<Content>,
    pub(super) prompt_id: Option<String>,
    pub(super) is_prompt_untrusted: bool,
    pub(super) lent: Option<Lent<'c>>,
    pub(super) saving: Saving,
    pub(super) limits: Option<Limits>,
    pub(super) scope: Scope,
    pub(super) events: Events,
    pub(super) on_start: Option<OnStart>,
    pub(super) options: RunOptions,
    /// A mistake in setting the run up, which awaiting it reports.
    pub(super) fault: Option<String>,
}

#[derive(Default)]
pub(super) struct Saving {
    pub(super) runs: Option<Runs>,
    pub(super) conversation: Option<String>,
    pub(super) resumed: Option<String>,
}

struct Start {
    /// Boxed, or each place that it passes through would take its room in the run's future.
    state: Box<State>,
    folder: RunFolder,
    journal: Option<Arc<Journal>>,
    /// What the driver says first.
    facts: Vec<Fact>,
}

impl<'c> RunConfig<'c> {
    pub(super) fn new(agent: Agent, prompt: String) -> Self {
        Self {
            agent,
            prompt: Vec::from_iter((!prompt.trim().is_empty()).then_some(Content::Text(prompt))),
            prompt_id: None,
            is_prompt_untrusted: false,
            derived: None,
            lent: None,
            saving: Saving::default(),
            limits: None,
            scope: Scope::default(),
            events: Events::default(),
            on_start: None,
            options: RunOptions::default(),
            fault: None,
        }
    }

    /// Boxed here so that the loop is compiled once, and not in every crate that runs an agent.
    pub(super) fn carry_out(self) -> BoxFuture<'c, Ending> {
        // Boxed apart, so that the run does not keep the room of its set-up while it waits for its model.
        let setting_up = Box::pin(self.set_up());
        Box::pin(async move {
            let (env, mut running, facts) = setting_up.await?;
            let watch = match env.journal.as_ref().zip(env.outer_cancel.clone()) {
                Some((journal, cancel)) => Some(Box::pin(journal.watch(cancel)).await),
                None => None,
            };
            let mut stop = drive(&env, &mut running.state, facts).await;
            drop(watch);

            let mut failure = None;
            if let Some(journal) = &env.journal {
                failure = Box::pin(journal.close(&running.state, stop)).await.err().map(refusal);
                stop = if failure.is_some() { Stop::Failed } else { stop };
                env.scope
                    .folder
                    .iter()
                    .for_each(|folder| folder.keep(matches!(stop, Stop::Suspended | Stop::Failed)));
            }
            // Only now, so that whoever hears it can already decide about the run, or resume it.
            env.events
                .finish(
                    &running.state,
                    stop,
                    failure.as_ref().map(|(kind, message)| EventError::new(kind, message)),
                )
                .await;
            running.conclude(stop, failure)
        })
    }

    /// Gives the run, and what its driver says first.
    async fn set_up(mut self) -> Result<(Arc<RunEnv>, Running<'c>, Vec<Fact>), RunError> {
        let Start { state, folder, journal, facts } = match self.start().await {
            Ok(start) => start,
            Err((kind, message)) => {
                let error = Some(EventError::new(&kind, &message));
                let [output, run_id] = Default::default();
                let event =
                    Event::Finished { stop: Stop::Failed, output, run_id, pending: Vec::new(), error };
                self.events.send(|| event).await;
                return Err(RunError::unstarted(kind, message, self.history()));
            }
        };
        let Self { agent, lent, mut scope, events, options, on_start, .. } = self;
        scope.run_id = Some(state.id.to_string());
        on_start.into_iter().for_each(|tell| tell(&state.id.to_string()));
        scope.folder = Some(Arc::new(folder));
        let env = Arc::new(RunEnv { journal, ..RunEnv::new(agent, scope, events, options) });
        Ok((env, Running { state, lent }, facts))
    }

    pub(super) fn history(&self) -> Conversation {
        self.lent.as_ref().map(|lent| (***lent).clone()).unwrap_or_default()
    }

    async fn start(&mut self) -> Result<Start, Refusal> {
        self.is_prompt_untrusted &= !self.prompt.is_empty();
        // Joined to an untrusted prompt, the user's own words would not count as typed, so there they follow it.
        let comes_first = self.saving.resumed.is_none() && !self.is_prompt_untrusted;
        let inbox = self.options.inbox.clone().filter(|_| comes_first);
        let Some((inbox, (waiting, receipt))) =
            inbox.and_then(|inbox| inbox.read().map(|read| (inbox, read)))
        else {
            return self.open().await;
        };
        self.prompt.splice(..0, waiting);
        self.open().await.inspect(|_| inbox.confirm(receipt))
    }

    async fn open(&mut self) -> Result<Start, Refusal> {
        if let Some(derived) = self.derived.take() {
            self.agent = derived.build().map_err(|error| (RunErrorKind::Setup, error.to_string()))?;
        }
        if let Some(fault) = self.take_owner_of_runs().or_else(|| self.fault()) {
            return Err((RunErrorKind::Setup, fault));
        }
        let limits = self.limits.unwrap_or(self.agent.0.options.limits);
        let prompt = take(&mut self.prompt);
        let guarded =
            self.agent.0.is_guarded.then(|| Fact::Guarded(Prompt::of(&prompt, self.is_prompt_untrusted)));
        let patience = || Patience::new(self.scope.cancel.clone(), limits.time);
        let (Opened { state, mut journal, folder, .. }, mut facts) = match take(&mut self.saving) {
            Saving { runs: None, .. } => {
                let history = self.lent.as_mut().map(|lent| take(&mut ***lent)).unwrap_or_default();
                let state = State::new(Id::unguessable(), limits, history, prompt);
                return Ok(Start {
                    folder: RunFolder::new(state.id, None),
                    state: Box::new(state),
                    journal: None,
                    facts: Vec::from_iter(guarded),
                });
            }
            Saving { runs: Some(runs), resumed: Some(run_id), .. } => {
                let reopening = self.agent.reopen(&runs, &run_id, self.limits, &mut self.options);
                Box::pin(patience().bound(reopening)).await.map_err(refusal)??
            }
            Saving { runs: Some(runs), conversation, .. } => {
                let history = (self.history(), conversation);
                let setup = self.options.setup(&self.agent);
                let beginning = runs.begin(limits, (prompt, self.prompt_id.take()), history, setup);
                (Box::pin(patience().bound(beginning)).await.flatten().map_err(refusal)?, Vec::new())
            }
        };
        let has_ended = facts.is_empty() && matches!(state.next(), Step::Done(_));
        facts.extend(guarded.filter(|_| !state.is_guarded && !has_ended));
        // The store can stop the run too, and that must not throw the host's switch.
        self.scope.cancel = Some(self.scope.cancel.as_ref().map(Cancel::child).unwrap_or_default());
        journal.patience = Patience::new(self.scope.cancel.clone(), state.time_left());
        self.options.suspends = true;
        Ok(Start { state: Box::new(state), folder, journal: Some(Arc::new(journal)), facts })
    }

    /// Gives the fault if the run was said to be someone else's.
    fn take_owner_of_runs(&mut self) -> Option<String> {
        let owner = &self.saving.runs.as_ref()?.owner;
        if self.scope.values.owner().is_some_and(|named| Some(named) != owner.as_deref()) {
            let fault =
                "the run has an owner that its `Runs` does not have: save it in `runs.owned_by(owner)`";
            return Some(fault.into());
        }
        self.scope.values.set_owner(owner.clone());
        None
    }

    fn fault(&self) -> Option<String> {
        let Saving { runs, conversation, resumed } = &self.saving;
        let is_blank = self.prompt.is_empty() && !self.history().can_be_asked(&[]);
        let fault = match (resumed, conversation) {
            (Some(_), Some(_)) => "a run that is resumed stays in its own conversation",
            (Some(_), _) if !self.prompt.is_empty() => "a run that is resumed takes no attachment",
            (_, Some(_)) if runs.is_none() => "`in_conversation` needs `saved_in`",
            (_, Some(_)) if self.lent.is_some() => {
                "a run takes `in_conversation` or `continuing`, and not both"
            }
            (_, None) if self.prompt_id.is_some() => "`prompt_id` needs `in_conversation`",
            (None, None) if is_blank => "the prompt is empty",
            _ => {
                return self
                    .fault
                    .clone()
                    .or_else(|| self.options.fault(&self.agent, &CallHooks::default(), &self.scope));
            }
        };
        Some(fault.to_owned())
    }
}

/// A run that has the host's conversation, and gives it back even if it is dropped.
struct Running<'c> {
    state: Box<State>,
    lent: Option<Lent<'c>>,
}

impl Running<'_> {
    fn conclude(&mut self, stop: Stop, failure: Option<Refusal>) -> Ending {
        let mut state = self.state.take();
        let failure = failure.or_else(|| {
            let halt = state.halt.as_mut().filter(|halt| halt.stop == Stop::Failed)?;
            match halt.model_error.take() {
                Some(error) => Some((RunErrorKind::Model(error.clone()), error.to_string())),
                None => Some((RunErrorKind::Setup, halt.reason.clone()?)),
            }
        });
        let answer = state.answer.clone();
        let result = RunResult::new(state, stop);
        if let Some(mut lent) = self.lent.take() {
            **lent = result.conversation.clone();
        }
        match failure {
            Some((kind, message)) => Err(RunError::new(kind, message, result)),
            None => Ok((result, answer)),
        }
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if self.lent.is_some() {
            drop(self.conclude(Stop::Cancelled, None));
        }
    }
}

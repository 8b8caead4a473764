//! Carries a run out, from what the host set up to its result.

use std::mem::take;
use std::ops::DerefMut;
use std::sync::Arc;

use super::driver::drive;
use super::event::Events;
use super::host::{Host, Wishes};
use super::saving::{Refusal, refusal};
use super::{Agent, Event, RunError, RunErrorKind};
use crate::BoxFuture;
use crate::id::Id;
use crate::message::Content;
use crate::run::{Conversation, Fact, Limits, RunResult, State, Stop};
use crate::store::{Journal, Opened, Runs};
use crate::tool::{RunFolder, Scope};

pub(super) type Lent<'c> = Box<dyn DerefMut<Target = Conversation> + Send + 'c>;
/// The result, and the JSON of its typed answer.
type Ending = Result<(RunResult, Option<String>), RunError>;

/// All of a run that does not depend on the type of its output.
pub(super) struct Plan<'c> {
    pub(super) agent: Agent,
    pub(super) prompt: Vec<Content>,
    pub(super) lent: Option<Lent<'c>>,
    pub(super) saving: Saving,
    pub(super) limits: Option<Limits>,
    pub(super) scope: Scope,
    pub(super) events: Events,
    pub(super) wishes: Wishes,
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
    state: State,
    folder: RunFolder,
    journal: Option<Arc<Journal>>,
    /// What the driver says first.
    facts: Vec<Fact>,
}

impl<'c> Plan<'c> {
    pub(super) fn new(agent: Agent, prompt: String) -> Self {
        Self {
            agent,
            prompt: Vec::from_iter((!prompt.trim().is_empty()).then_some(Content::Text(prompt))),
            lent: None,
            saving: Saving::default(),
            limits: None,
            scope: Scope::default(),
            events: Events::default(),
            wishes: Wishes::default(),
            fault: None,
        }
    }

    /// Boxed here so that the loop is compiled once, and not in every crate that runs an agent.
    pub(super) fn carry_out(mut self) -> BoxFuture<'c, Ending> {
        Box::pin(async move {
            let Start { state, folder, journal, facts } = match self.start().await {
                Ok(start) => start,
                Err((kind, message)) => {
                    self.events.send(|| Event::Finished { stop: Stop::Failed, output: String::new() }).await;
                    return Err(RunError::unstarted(kind, message, self.history()));
                }
            };
            let (Self { agent, lent, mut scope, events, wishes, .. }, folder) = (self, Arc::new(folder));
            (scope.run_id, scope.folder) = (Some(state.id.to_string()), Some(folder.clone()));
            let host = Host::new(agent, scope, events, state.conversation.kept.clone(), wishes, journal);
            let mut running = Running { state, lent };
            let mut stop = drive(&host, &mut running.state, facts).await;

            let mut failure = None;
            if let Some(journal) = &host.journal {
                failure = Box::pin(journal.close(&running.state, stop)).await.err().map(refusal);
                stop = if failure.is_some() { Stop::Failed } else { stop };
                folder.keep(matches!(stop, Stop::Suspended | Stop::Failed));
            }
            // Only now, so that whoever hears it can already decide about the run, or resume it.
            host.events.send(|| Event::finished(&running.state, stop)).await;
            running.conclude(stop, failure)
        })
    }

    pub(super) fn history(&self) -> Conversation {
        self.lent.as_ref().map(|lent| (***lent).clone()).unwrap_or_default()
    }

    async fn start(&mut self) -> Result<Start, Refusal> {
        if let Some(fault) = self.fault() {
            return Err((RunErrorKind::Setup, fault));
        }
        let (limits, prompt) = (self.limits.unwrap_or(self.agent.0.options.limits), take(&mut self.prompt));
        let (Opened { state, journal, folder, .. }, facts) = match take(&mut self.saving) {
            Saving { runs: None, .. } => {
                let history = self.lent.as_mut().map(|lent| take(&mut ***lent)).unwrap_or_default();
                let state = State::new(Id::random(), limits, history, prompt);
                return Ok(Start {
                    folder: RunFolder::new(state.id, None),
                    state,
                    journal: None,
                    facts: Vec::new(),
                });
            }
            Saving { runs: Some(runs), resumed: Some(run_id), .. } => {
                Box::pin(self.agent.reopen(&runs, &run_id, self.limits, &mut self.wishes)).await?
            }
            Saving { runs: Some(runs), conversation, .. } => {
                let history = (self.history(), conversation);
                (
                    Box::pin(self.agent.begin_saved(&runs, limits, prompt, history, &self.wishes)).await?,
                    Vec::new(),
                )
            }
        };
        self.wishes.suspends = true;
        Ok(Start { state, folder, journal: Some(Arc::new(journal)), facts })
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
            (None, None) if is_blank => "the prompt is empty",
            _ => return self.fault.clone().or_else(|| self.wishes.fault(&self.agent, &self.scope)),
        };
        Some(fault.to_owned())
    }
}

/// A run that has the host's conversation, and gives it back even if it is dropped.
struct Running<'c> {
    state: State,
    lent: Option<Lent<'c>>,
}

impl Running<'_> {
    fn conclude(&mut self, stop: Stop, failure: Option<Refusal>) -> Ending {
        let mut state = self.state.take();
        let model_error = state.halt.as_mut().and_then(|halt| halt.model_error.take());
        let failure =
            failure.or(model_error.map(|error| (RunErrorKind::Model(error.clone()), error.to_string())));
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

//! One run, as the host sets it up.

use std::fmt;
use std::mem::take;
use std::ops::DerefMut;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::builtin::Answer;
use super::driver::drive;
use super::event::Events;
use super::host::{Host, Wishes};
use super::{Agent, Event, RunError, RunErrorKind, RunResult, RunStream};
use crate::id::Id;
use crate::message::{Content, Media, Message};
use crate::model::ToolChoice;
use crate::run::{Conversation, Limits, State, Stop};
use crate::tool::{Approver, Cancel, Decision, PendingCall, Scope, Values};
use crate::{BoxFuture, blocking};

type Lent<'c> = Box<dyn DerefMut<Target = Conversation> + Send + 'c>;

/// A run from [`Agent::run`]. Add what it needs, then await it, [`stream`](Self::stream) it or
/// [`wait`](Self::wait) for it. Dropping it midway cancels its tools.
#[must_use = "a run does nothing until it is awaited"]
pub struct Run<'c, T = String> {
    plan: Plan<'c>,
    /// Makes the output of the result's text and the JSON of its typed answer.
    read: fn(&mut String, Option<&str>) -> Option<T>,
}

/// All of a run that does not depend on the type of its output.
struct Plan<'c> {
    agent: Agent,
    prompt: Vec<Content>,
    conversation: Option<Lent<'c>>,
    limits: Limits,
    scope: Scope,
    events: Events,
    wishes: Wishes,
    /// A mistake in setting the run up, which awaiting it reports.
    fault: Option<String>,
}

impl Run<'_> {
    pub(super) fn new(agent: Agent, prompt: String) -> Self {
        let plan = Plan {
            limits: agent.0.options.limits,
            agent,
            prompt: Vec::from_iter((!prompt.trim().is_empty()).then_some(Content::Text(prompt))),
            conversation: None,
            scope: Scope::default(),
            events: Events::default(),
            wishes: Wishes::default(),
            fault: None,
        };
        Self { plan, read: |text, _| Some(take(text)) }
    }
}

impl<'c, T: Send + 'c> Run<'c, T> {
    /// Supplies the `#[context]` value of type `V`. No model input can set it.
    pub fn with<V: Send + Sync + 'static>(mut self, value: V) -> Self {
        self.plan.scope.values.insert(value);
        self
    }

    /// Supplies several `#[context]` values.
    pub fn with_values(mut self, values: &Values) -> Self {
        self.plan.scope.values.extend(values);
        self
    }

    /// Adds an image or a document to the prompt.
    pub fn attach(mut self, media: Media) -> Self {
        self.plan.prompt.push(Content::Media(media));
        self
    }

    /// Continues a conversation, given as `&mut conversation` or as the guard of a lock. It is brought
    /// up to date however the run ends, even if it is dropped. With an empty prompt, the model is
    /// asked to go on from a history that does not end with its own answer.
    pub fn continuing(mut self, conversation: impl DerefMut<Target = Conversation> + Send + 'c) -> Self {
        self.plan.conversation = Some(Box::new(conversation));
        self
    }

    /// Adds a paragraph to the agent's system prompt, for this run.
    pub fn system(mut self, paragraph: impl AsRef<str>) -> Self {
        let system = &mut self.plan.wishes.system;
        system.extend([if system.is_empty() { "" } else { "\n\n" }, paragraph.as_ref()]);
        self
    }

    /// Replaces the agent's limits, for this run.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.plan.limits = limits;
        self
    }

    /// Says whether the model may, must or must not call a tool. A choice that forces a call holds
    /// until one has been made.
    pub fn tool_choice(mut self, choice: ToolChoice) -> Self {
        self.plan.wishes.tool_choice = choice;
        self
    }

    /// Says whom to ask when a call needs approval.
    pub fn approve<F, Fut>(mut self, ask: F) -> Self
    where
        F: Fn(PendingCall) -> Fut + Send + Sync + 'static,
        Fut: Future<Output: Into<Decision>> + Send + 'static,
    {
        self.plan.scope.approver = Some(Approver::new(ask));
        self
    }

    /// Stops the run when `cancel` is thrown. Unlike dropping it, that still gives a result.
    pub fn cancel_on(mut self, cancel: &Cancel) -> Self {
        self.plan.scope.cancel = Some(cancel.clone());
        self
    }

    /// Tells `listener` of each event as it happens, without streaming the model's replies.
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.plan.events.listener = Some(Arc::new(listener));
        self
    }

    /// Asks for an answer of type `A`. It is validated like a tool's arguments, and a fault is
    /// explained to the model, which tries again.
    pub fn output<A: DeserializeOwned + JsonSchema + 'static>(mut self) -> Run<'c, A> {
        match Answer::of::<A>() {
            Ok(answer) => self.plan.wishes.answer = Some(answer),
            Err(fault) => {
                self.plan.fault = Some(format!("the type of the answer cannot be described: {fault}"))
            }
        }
        Run { plan: self.plan, read: |_, answer| Answer::read(answer?) }
    }

    /// Starts the run as a stream of events, with the model's text as it is generated.
    pub fn stream(mut self) -> RunStream<'c, T> {
        RunStream::new(|sender| {
            self.plan.events.stream = Some(sender);
            self.into_future()
        })
    }

    /// Blocks this thread until the run ends, for programs without an async runtime.
    pub fn wait(self) -> Result<RunResult<T>, RunError> {
        let (conversation, limits) =
            (self.plan.conversation.as_deref().map(|lent| (**lent).clone()), self.plan.limits);
        blocking::wait(self.into_future()).unwrap_or_else(|error| {
            Err(unstarted(format!("no runtime could be started: {error}"), conversation, limits))
        })
    }
}

impl<'c, T: Send + 'c> IntoFuture for Run<'c, T> {
    type Output = Result<RunResult<T>, RunError>;
    type IntoFuture = BoxFuture<'c, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let (read, ending) = (self.read, self.plan.carry_out());
        Box::pin(async move {
            let (mut result, answer) = ending.await?;
            match read(&mut result.output, answer.as_deref()) {
                Some(output) => Ok(result.with_output(output)),
                None => {
                    let message = format!("the run stopped without an answer, because {}", result.stop);
                    Err(RunError::new(RunErrorKind::NoAnswer, message, result))
                }
            }
        })
    }
}

impl<'c> Plan<'c> {
    /// Boxed here so that the loop is compiled once, and not in every crate that runs an agent.
    fn carry_out(self) -> BoxFuture<'c, Result<(RunResult, Option<String>), RunError>> {
        Box::pin(async move {
            if let Some(fault) = self.fault() {
                let Self { events, conversation, limits, .. } = self;
                events.send(|| Event::Finished { stop: Stop::Failed, output: String::new() }).await;
                return Err(unstarted(fault, conversation.map(|lent| (**lent).clone()), limits));
            }
            let Self { agent, prompt, conversation: mut lent, limits, mut scope, events, wishes, .. } = self;
            let conversation = lent.as_mut().map(|lent| take(&mut ***lent)).unwrap_or_default();
            let state = State::new(Id::random(), limits, conversation, prompt);
            scope.run_id = Some(state.id.to_string());
            let host = Host::new(agent, scope, events, state.conversation.kept.clone(), wishes);
            let mut running = Running { state, lent };
            let stop = drive(&host, &mut running.state).await;
            conclude(running.give_back(), stop)
        })
    }

    fn fault(&self) -> Option<String> {
        let last = self.conversation.as_ref().and_then(|conversation| conversation.messages().last());
        if self.prompt.is_empty() && matches!(last, None | Some(Message::Assistant(_))) {
            return Some("the prompt is empty".into());
        }
        self.fault.clone().or_else(|| self.wishes.fault(&self.agent, &self.scope))
    }
}

fn conclude(mut state: State, stop: Stop) -> Result<(RunResult, Option<String>), RunError> {
    let error = state.halt.as_mut().and_then(|halt| halt.model_error.take());
    let answer = state.answer.take();
    let result = RunResult::new(state, stop);
    match error {
        Some(error) => Err(RunError::new(RunErrorKind::Model(error.clone()), error.to_string(), result)),
        None => Ok((result, answer)),
    }
}

fn unstarted(fault: String, conversation: Option<Conversation>, limits: Limits) -> RunError {
    let state = State::new(Id::random(), limits, conversation.unwrap_or_default(), Vec::new());
    RunError::new(RunErrorKind::Setup, fault, RunResult::new(state, Stop::Failed))
}

/// A run that has the host's conversation, and gives it back even if it is dropped.
struct Running<'c> {
    state: State,
    lent: Option<Lent<'c>>,
}

impl Running<'_> {
    fn give_back(&mut self) -> State {
        if let Some(mut lent) = self.lent.take() {
            self.state.close_turn();
            **lent = self.state.conversation.clone();
        }
        self.state.take()
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if self.lent.is_some() {
            self.give_back();
        }
    }
}

impl<T> fmt::Debug for Run<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("agent", &self.plan.agent).finish_non_exhaustive()
    }
}

//! One run, as the host sets it up.

use std::fmt;
use std::mem::take;
use std::ops::DerefMut;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::builder::AgentBuilder;
use super::builtin::Answer;
use super::config::{RunConfig, Saving};
use super::definition::Agent;
use super::error::{RunError, RunErrorKind};
use super::event::Event;
use super::inbox::Inbox;
use super::stream::RunStream;
use crate::catalog::IntoCatalog;
use crate::message::{Content, Media};
use crate::model::{Settings, ToolChoice};
use crate::provider::IntoModel;
use crate::run::{Conversation, Limits, RunResult};
use crate::store::Runs;
use crate::tool::{Approver, Cancel, Decision, PendingCall, Values};
use crate::{BoxFuture, blocking};

/// A run from [`Agent::run`]. Add what it needs, then await it, [`stream`](Self::stream) it or
/// [`wait`](Self::wait) for it. Dropping it midway cancels its tools.
///
/// ```
/// use agent_core::agent::Limits;
/// use agent_core::testing::ScriptedModel;
/// use agent_core::{Agent, tool, tools};
///
/// struct Customer(&'static str);
///
/// /// Refund the customer's order.
/// #[tool(confirmation)]
/// fn refund(#[context] customer: &Customer) -> String {
///     format!("Refunded {}.", customer.0)
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let model = ScriptedModel::new().call("refund", "{}").text("Done.");
/// let agent = Agent::builder(model).tools(tools![refund]).build()?;
///
/// let result = agent
///     .run("Refund my order")
///     .with(Customer("Ada"))
///     .limits(Limits::new().cycles(5))
///     .approve(|call| async move { call.name == "refund" })
///     .await?;
/// assert_eq!(result.tool_calls[0].outcome.as_ref().unwrap().as_str(), "Refunded Ada.");
/// # Ok(()) }
/// ```
///
/// # Errors
///
/// Awaiting a run gives a [`RunError`], whose [`partial`](RunError::partial) has what the run did until then.
/// Its kind is:
///
/// - [`RunErrorKind::Setup`] if the run cannot begin as it was set up. For example, the prompt is empty, a
///   `#[context]` value is missing, or the tools of a resumed run have changed incompatibly.
/// - [`RunErrorKind::Model`] if a model request failed, after any retries.
/// - [`RunErrorKind::Store`] if a saved run could not be loaded or written, or someone else is driving it.
/// - [`RunErrorKind::NoAnswer`] if a [typed answer](Self::output) was asked for, and the run stopped without
///   one.
///
/// A failed tool call is not an error of the run: the model reads it and goes on. A limit, a hook, a
/// cancellation or a suspension gives `Ok`, with the reason in [`RunResult::stop`], unless a typed answer is
/// then missing.
#[must_use = "a run does nothing until it is awaited"]
pub struct Run<'c, T = String> {
    config: RunConfig<'c>,
    read: ReadOutput<T>,
}

/// Makes the output of a result's text and the JSON of its typed answer.
type ReadOutput<T> = fn(&mut String, Option<(&Answer, &str)>) -> Option<T>;

impl Agent {
    /// Begins a run that answers `prompt`. Add what it needs, then await it.
    pub fn run<'c>(&self, prompt: impl Into<String>) -> Run<'c> {
        Run::new(RunConfig::new(self.clone(), prompt.into()))
    }

    /// Goes on with a saved run that was suspended, failed or lost its process. Supply its trusted
    /// values again. A run that has ended only gives its result.
    pub fn resume<'c>(&self, runs: &Runs, run_id: impl Into<String>) -> Run<'c> {
        let saving = Saving { runs: Some(runs.clone()), conversation: None, resumed: Some(run_id.into()) };
        Run::new(RunConfig { saving, ..RunConfig::new(self.clone(), String::new()) })
    }
}

impl<'c> Run<'c> {
    fn new(config: RunConfig<'c>) -> Self {
        Self { config, read: |text, _| Some(take(text)) }
    }
}

impl<'c, T: Send + 'c> Run<'c, T> {
    /// Supplies the `#[context]` value of type `V`. No model input can set it.
    pub fn with<V: Send + Sync + 'static>(mut self, value: V) -> Self {
        self.config.scope.values.insert(value);
        self
    }

    /// Supplies several `#[context]` values.
    pub fn with_values(mut self, values: &Values) -> Self {
        self.config.scope.values.extend(values);
        self
    }

    /// Says whose the run is, for [`ToolContext::owner`](crate::ToolContext::owner) and for hooks. A saved
    /// run has the owner of its [`Runs`], and naming another is an error.
    pub fn owned_by(mut self, owner: impl Into<String>) -> Self {
        self.config.scope.values.set_owner(Some(owner.into()));
        self
    }

    /// Adds a catalog, a tool, a list of tools or a named agent, for this run. Supply them again on resuming it.
    pub fn tools(self, tools: impl IntoCatalog) -> Self {
        self.deriving(|agent| agent.tools(tools))
    }

    /// Replaces the agent's model, for this run. Supply it again on resuming it.
    pub fn model(self, model: impl IntoModel) -> Self {
        self.deriving(|agent| agent.model(model))
    }

    /// Replaces the agent's settings, for this run. Supply them again on resuming it.
    pub fn settings(self, settings: Settings) -> Self {
        self.deriving(|agent| agent.settings(settings))
    }

    fn deriving(mut self, change: impl FnOnce(AgentBuilder) -> AgentBuilder) -> Self {
        let so_far =
            self.config.derived.take().map_or_else(|| self.config.agent.to_builder(), |so_far| *so_far);
        self.config.derived = Some(Box::new(change(so_far)));
        self
    }

    /// Says that the user did not type the prompt, as when it is a mail that has come in. A
    /// [guarded](crate::Catalog::guarded) run then takes it for an untrusted result.
    pub fn untrusted_prompt(mut self) -> Self {
        self.config.is_prompt_untrusted = true;
        self
    }

    /// Adds an image or a document to the prompt.
    pub fn attach(mut self, media: Media) -> Self {
        self.config.prompt.push(Content::Media(media));
        self
    }

    /// Continues a conversation, given as `&mut conversation` or as the guard of a lock. It is brought
    /// up to date however the run ends, even if it is dropped. With an empty prompt, the model is
    /// asked to go on from a history that does not end with its own answer.
    pub fn continuing(mut self, conversation: impl DerefMut<Target = Conversation> + Send + 'c) -> Self {
        self.config.lent = Some(Box::new(conversation));
        self
    }

    /// Records each step before the run moves on, so that it can be [resumed](Agent::resume).
    /// Without an [`approve`](Self::approve) callback, a call that needs a person then suspends it.
    pub fn saved_in(mut self, runs: &Runs) -> Self {
        self.config.saving.runs = Some(runs.clone());
        self
    }

    /// Continues the conversation of this name in the run's store, or begins it.
    pub fn in_conversation(mut self, id: impl Into<String>) -> Self {
        self.config.saving.conversation = Some(id.into());
        self
    }

    /// Keeps the host's id for the prompt, such as a browser's, in the [saved conversation](Self::in_conversation).
    /// [`Conversation::prompt_id`] gives it back, and no model is sent it.
    pub fn prompt_id(mut self, id: impl Into<String>) -> Self {
        self.config.prompt_id = Some(id.into());
        self
    }

    /// Takes what is [sent](Inbox::send) to `inbox` into the conversation while the run works. Messages
    /// that already wait there come before the prompt, or after an [untrusted](Self::untrusted_prompt) one.
    pub fn listen_to(mut self, inbox: &Inbox) -> Self {
        self.config.options.inbox = Some(inbox.clone());
        self
    }

    /// Adds a paragraph to the agent's system prompt, for this run.
    pub fn system(mut self, paragraph: impl AsRef<str>) -> Self {
        let system = &mut self.config.options.system;
        system.extend([if system.is_empty() { "" } else { "\n\n" }, paragraph.as_ref()]);
        self
    }

    /// Replaces the agent's limits, for this run.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.config.limits = Some(limits);
        self
    }

    /// Says whether the model may, must or must not call a tool. A choice that forces a call holds
    /// until one has been made.
    pub fn tool_choice(mut self, choice: ToolChoice) -> Self {
        self.config.options.tool_choice = choice;
        self
    }

    /// Says whom to ask when a call needs approval.
    pub fn approve<F, Fut>(mut self, ask: F) -> Self
    where
        F: Fn(PendingCall) -> Fut + Send + Sync + 'static,
        Fut: Future<Output: Into<Decision>> + Send + 'static,
    {
        self.config.scope.approver = Some(Approver::new(ask));
        self
    }

    /// Stops the run when `cancel` is thrown. Unlike dropping it, that still gives a result.
    pub fn cancel_on(mut self, cancel: &Cancel) -> Self {
        self.config.scope.cancel = Some(cancel.clone());
        self
    }

    /// Tells `listener` of each event as it happens, without streaming the model's replies.
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.config.events.listener = Some(Arc::new(listener));
        self
    }

    /// Tells `listener` the run's id once the run has begun, and is saved if it is to be. That is before its
    /// first request. A run that cannot begin tells nothing.
    pub fn on_start(mut self, listener: impl FnOnce(&str) + Send + 'static) -> Self {
        self.config.on_start = Some(Box::new(listener));
        self
    }

    /// Asks for an answer of type `A`. It is validated like a tool's arguments, and a fault is
    /// explained to the model, which tries again.
    pub fn output<A: DeserializeOwned + JsonSchema + 'static>(mut self) -> Run<'c, A> {
        match Answer::of::<A>() {
            Ok(answer) => self.config.options.answer = Some(answer),
            Err(fault) => {
                self.config.fault = Some(format!("the type of the answer cannot be described: {fault}"))
            }
        }
        Run { config: self.config, read: |_, answer| answer.and_then(|(form, json)| form.read(json)) }
    }

    /// Starts the run as a stream of events, with the model's text as it is generated.
    pub fn stream(mut self) -> RunStream<'c, T> {
        RunStream::new(|sender| {
            self.config.events.stream = Some(sender);
            self.into_future()
        })
    }

    /// Blocks this thread until the run ends, for programs without an async runtime.
    ///
    /// # Errors
    ///
    /// The same as awaiting the [`Run`]. Also [`RunErrorKind::Setup`] if no runtime could be started.
    pub fn wait(self) -> Result<RunResult<T>, RunError> {
        let runtime = blocking::runtime().map_err(|error| {
            let message = format!("no runtime could be started: {error}");
            RunError::unstarted(RunErrorKind::Setup, message, self.config.history())
        })?;
        blocking::wait(runtime, self.into_future())
    }
}

impl<'c, T: Send + 'c> IntoFuture for Run<'c, T> {
    type Output = Result<RunResult<T>, RunError>;
    type IntoFuture = BoxFuture<'c, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        let read = self.read;
        let form = self.config.options.answer.clone();
        let ending = self.config.carry_out();
        Box::pin(async move {
            let (mut result, answer) = ending.await?;
            match read(&mut result.output, form.as_ref().zip(answer.as_deref())) {
                Some(output) => Ok(result.with_output(output)),
                None => {
                    let message = format!("the run stopped without an answer, because {}", result.stop);
                    Err(RunError::new(RunErrorKind::NoAnswer, message, result))
                }
            }
        })
    }
}

impl<T> fmt::Debug for Run<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Run").field("agent", &self.config.agent).finish_non_exhaustive()
    }
}

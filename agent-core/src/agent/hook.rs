//! The host's say in each model request and each call.

use std::borrow::Cow;
use std::fmt;
use std::future::ready;

use crate::BoxFuture;
use crate::message::Message;
use crate::model::{Declaration, ModelError, ModelErrorKind, Reply, Request, Settings, ToolChoice, Usage};
use crate::tool::{PendingCall, Scope, ToolError, ToolOutput};

type Outcome = Result<ToolOutput, ToolError>;

/// Observes, edits, denies or stops the steps of an agent's runs. Write the methods you need as
/// `async fn`.
///
/// ```
/// use agent_core::agent::{Flow, Hook, RunInfo};
/// use agent_core::tool::PendingCall;
///
/// struct NoRefunds;
///
/// impl Hook for NoRefunds {
///     async fn before_tool(&self, call: &mut PendingCall, _: &RunInfo<'_>) -> Flow {
///         if call.name == "refund" { Flow::Deny("Refunds are paused today.".into()) } else { Flow::Continue }
///     }
/// }
/// ```
#[allow(unused_variables, reason = "the names are the documentation")]
pub trait Hook: Send + Sync + 'static {
    /// Before each request. Edits hold for this request alone. [`Flow::Deny`] stops the run here.
    fn before_model(
        &self,
        request: &mut RequestDraft<'_>,
        run: &RunInfo<'_>,
    ) -> impl Future<Output = Flow> + Send {
        ready(Flow::Continue)
    }

    /// After each reply, before it joins the history. [`Flow::Deny`] runs none of its calls, tells the
    /// model why, and asks again. A stream has already shown the reply as it came.
    fn after_model(&self, reply: &mut Reply, run: &RunInfo<'_>) -> impl Future<Output = Flow> + Send {
        ready(Flow::Continue)
    }

    /// Before each call whose arguments are valid, and before anyone is asked to approve it. Edited
    /// arguments are validated again.
    fn before_tool(&self, call: &mut PendingCall, run: &RunInfo<'_>) -> impl Future<Output = Flow> + Send {
        ready(Flow::Continue)
    }

    /// After each call of an offered tool, even a refused one, and before its result is cut to size.
    /// [`Flow::Deny`] withholds the result from the model.
    fn after_tool(
        &self,
        call: &PendingCall,
        outcome: &mut Result<ToolOutput, ToolError>,
        run: &RunInfo<'_>,
    ) -> impl Future<Output = Flow> + Send {
        ready(Flow::Continue)
    }
}

/// What a [`Hook`] wants next.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Flow {
    /// Go on, with any edits.
    Continue,
    /// Refuse this step, and tell the model this reason.
    Deny(String),
    /// End the run, and tell the host this reason. Calls that are running finish first.
    Stop(String),
}

/// The run that a [`Hook`] is called for.
#[derive(Clone, Copy)]
pub struct RunInfo<'a> {
    pub(super) scope: &'a Scope,
    pub(super) agent: Option<&'a str>,
    pub(super) cycle: usize,
    pub(super) usage: Usage,
}

impl<'a> RunInfo<'a> {
    /// The id of the run.
    pub fn run_id(&self) -> &'a str {
        self.scope.run_id.as_deref().unwrap_or_default()
    }

    /// The name of the agent whose turn it is.
    pub fn agent(&self) -> Option<&'a str> {
        self.agent
    }

    /// The cycle, counted from 1.
    pub fn cycle(&self) -> usize {
        self.cycle
    }

    /// The tokens that the run had used when this step began.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// The value of type `T` that the host supplied with `.with(value)`.
    pub fn get<T: 'static>(&self) -> Option<&'a T> {
        self.scope.values.get()
    }
}

/// A model request that is about to be sent. Nothing is copied until it is edited.
pub struct RequestDraft<'a> {
    pub(super) system: Cow<'a, str>,
    pub(super) messages: Cow<'a, [Message]>,
    pub(super) tools: Cow<'a, [Declaration]>,
    pub(super) tool_choice: ToolChoice,
    pub(super) settings: Cow<'a, Settings>,
}

impl RequestDraft<'_> {
    /// The request as it stands.
    pub fn request(&self) -> Request<'_> {
        let mut request = Request::new(&self.messages, &self.settings);
        (request.system, request.tools, request.tool_choice) = (&self.system, &self.tools, &self.tool_choice);
        request
    }

    /// The system prompt, to edit.
    pub fn system_mut(&mut self) -> &mut String {
        self.system.to_mut()
    }

    /// A copy of the history, to edit. Keep each call with its result.
    pub fn messages_mut(&mut self) -> &mut Vec<Message> {
        self.messages.to_mut()
    }

    /// The settings, to edit.
    pub fn settings_mut(&mut self) -> &mut Settings {
        self.settings.to_mut()
    }

    /// Offers only the tools for whose names `keep` is true. A call of any other is refused.
    pub fn retain_tools(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.tools.to_mut().retain(|tool| keep(tool.name()));
    }

    /// Says whether the model may, must or must not call a tool.
    pub fn set_tool_choice(&mut self, choice: ToolChoice) {
        self.tool_choice = choice;
    }

    pub(super) fn tools(&self) -> impl Iterator<Item = &str> + Clone {
        self.tools.iter().map(Declaration::name)
    }

    /// Refuses a choice that no provider would take.
    pub(super) fn settle_choice(&self) -> Result<(), ModelError> {
        let fault = match &self.tool_choice {
            ToolChoice::Tool(chosen) if !self.tools().any(|name| name == chosen) => {
                format!("the tool choice names {chosen:?}, which is not offered in this cycle")
            }
            ToolChoice::Required if self.tools.is_empty() && self.settings.hosted_tools.is_empty() => {
                "the tool choice requires a call, but no tool is offered".into()
            }
            _ => return Ok(()),
        };
        Err(ModelError::new(ModelErrorKind::Configuration, fault))
    }
}

impl fmt::Debug for RequestDraft<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.request().fmt(f)
    }
}

impl fmt::Debug for RunInfo<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RunInfo")
            .field("run_id", &self.run_id())
            .field("cycle", &self.cycle)
            .finish_non_exhaustive()
    }
}

/// [`Hook`] with its futures boxed, so that an agent can hold hooks of several types.
pub(super) trait AnyHook: Send + Sync {
    fn before_model<'a>(
        &'a self,
        request: &'a mut RequestDraft<'_>,
        run: &'a RunInfo<'_>,
    ) -> BoxFuture<'a, Flow>;

    fn after_model<'a>(&'a self, reply: &'a mut Reply, run: &'a RunInfo<'_>) -> BoxFuture<'a, Flow>;

    fn before_tool<'a>(&'a self, call: &'a mut PendingCall, run: &'a RunInfo<'_>) -> BoxFuture<'a, Flow>;

    fn after_tool<'a>(
        &'a self,
        call: &'a PendingCall,
        outcome: &'a mut Outcome,
        run: &'a RunInfo<'_>,
    ) -> BoxFuture<'a, Flow>;
}

impl<H: Hook> AnyHook for H {
    fn before_model<'a>(
        &'a self,
        request: &'a mut RequestDraft<'_>,
        run: &'a RunInfo<'_>,
    ) -> BoxFuture<'a, Flow> {
        Box::pin(Hook::before_model(self, request, run))
    }

    fn after_model<'a>(&'a self, reply: &'a mut Reply, run: &'a RunInfo<'_>) -> BoxFuture<'a, Flow> {
        Box::pin(Hook::after_model(self, reply, run))
    }

    fn before_tool<'a>(&'a self, call: &'a mut PendingCall, run: &'a RunInfo<'_>) -> BoxFuture<'a, Flow> {
        Box::pin(Hook::before_tool(self, call, run))
    }

    fn after_tool<'a>(
        &'a self,
        call: &'a PendingCall,
        outcome: &'a mut Outcome,
        run: &'a RunInfo<'_>,
    ) -> BoxFuture<'a, Flow> {
        Box::pin(Hook::after_tool(self, call, outcome, run))
    }
}

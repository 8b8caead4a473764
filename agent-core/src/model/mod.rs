//! The contract between the loop and a language model.

mod cost;
mod declaration;
pub(crate) mod dialect;
mod error;
mod hosted;
#[cfg(feature = "_http")]
mod last_sent;
mod reply;
mod request;
mod settings;

use std::sync::Arc;

pub use self::cost::Cost;
pub use self::declaration::Declaration;
pub use self::dialect::Dialect;
pub use self::error::{ModelError, ModelErrorKind};
pub use self::hosted::{HostedTool, WebAccess};
#[cfg(feature = "_http")]
pub(crate) use self::last_sent::{LastSent, SentHistory};
pub use self::reply::{Finish, Reply, Usage};
pub use self::request::{Delta, DeltaSink, Request, ToolChoice};
pub use self::settings::{Caching, Reasoning, Settings};
use crate::BoxFuture;

/// A language model that can be asked for the next turn of a conversation.
///
/// ```
/// use agent_core::message::Part;
/// use agent_core::model::{Model, ModelError, Reply, Request};
/// use agent_core::{Agent, BoxFuture};
///
/// struct Counter;
///
/// impl Model for Counter {
///     fn name(&self) -> &str {
///         "counter"
///     }
///
///     fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
///         let text = format!("Messages so far: {}", request.messages.len());
///         Box::pin(async move { Ok(Reply::new(vec![Part::Text(text)])) })
///     }
/// }
///
/// let result = Agent::builder(Counter).build()?.run("Count").wait()?;
/// assert_eq!(result.output, "Messages so far: 1");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub trait Model: Send + Sync + 'static {
    /// The model's id, such as `gpt-6-luna`.
    fn name(&self) -> &str;

    /// Who serves it, as OpenTelemetry's `gen_ai.provider.name` spells it.
    fn provider(&self) -> &str {
        "custom"
    }

    /// Refuses tools or settings that could never be sent. Called once, when an agent is built.
    ///
    /// # Errors
    ///
    /// Return [`ModelErrorKind::Configuration`], and name the tool or the setting. The agent is then not
    /// built. By default nothing is refused.
    fn check(&self, _tools: &[Declaration], _settings: &Settings) -> Result<(), ModelError> {
        Ok(())
    }

    /// What one request with this usage costs today, if that is known.
    fn cost(&self, _usage: Usage, _settings: &Settings) -> Option<Cost> {
        None
    }

    /// Asks for one turn. Dropping the future abandons the request.
    ///
    /// # Errors
    ///
    /// Return the [`ModelErrorKind`] that fits, since callers act on it. After `ContextOverflow` an agent
    /// shortens the history if it can, and asks again. A list of models may go on to its next one, as after
    /// `RateLimit` or `Unavailable`. An error that nothing cures fails the run.
    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>>;
}

impl<M: Model + ?Sized> Model for Arc<M> {
    fn name(&self) -> &str {
        (**self).name()
    }

    fn provider(&self) -> &str {
        (**self).provider()
    }

    fn check(&self, tools: &[Declaration], settings: &Settings) -> Result<(), ModelError> {
        (**self).check(tools, settings)
    }

    fn cost(&self, usage: Usage, settings: &Settings) -> Option<Cost> {
        (**self).cost(usage, settings)
    }

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        (**self).respond(request)
    }
}

//! The contract between the loop and a language model.

mod declaration;
pub(crate) mod dialect;
mod error;
mod hosted;
mod reply;
mod request;
mod settings;

use std::sync::Arc;

pub use self::declaration::Declaration;
pub use self::dialect::Dialect;
pub use self::error::{ModelError, ModelErrorKind};
pub use self::hosted::{HostedTool, WebAccess};
pub use self::reply::{Finish, Reply, Usage};
pub use self::request::{Delta, DeltaSink, Request, ToolChoice};
pub use self::settings::{Caching, Reasoning, Settings};
use crate::BoxFuture;

/// A language model that can be asked for the next turn of a conversation.
pub trait Model: Send + Sync + 'static {
    /// The model's id, such as `gpt-6-luna`.
    fn name(&self) -> &str;

    /// Who serves it, as OpenTelemetry's `gen_ai.provider.name` spells it.
    fn provider(&self) -> &str {
        "custom"
    }

    /// Refuses tools or settings that could never be sent. Called once, when an agent is built.
    fn check(&self, _tools: &[Declaration], _settings: &Settings) -> Result<(), ModelError> {
        Ok(())
    }

    /// Asks for one turn. Dropping the future abandons the request.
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

    fn respond<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Reply, ModelError>> {
        (**self).respond(request)
    }
}

//! The contract that every tool meets, however it was written.

mod approval;
mod cancel;
mod context;
mod dynamic;
mod error;
mod folder;
pub(crate) mod gate;
mod output;
mod scope;
mod spec;
pub(crate) mod state;
mod values;

use std::borrow::Cow;
use std::sync::Arc;

use serde::de::DeserializeOwned;

pub(crate) use self::approval::{Approver, Verdict};
pub use self::approval::{Decision, PendingCall};
pub use self::cancel::Cancel;
pub(crate) use self::context::Stage;
pub use self::context::{Progress, ToolContext};
pub use self::dynamic::DynamicTool;
pub use self::error::{ToolError, ToolErrorKind};
pub(crate) use self::folder::RunFolder;
#[cfg(feature = "sqlite")]
pub(crate) use self::folder::private_folder;
pub use self::output::ToolOutput;
pub(crate) use self::output::cut;
pub(crate) use self::scope::{ProgressSink, Scope};
pub use self::spec::{Confirmation, ToolSpec};
pub(crate) use self::spec::{DEADLINE, LONGEST_BACKOFF, LONGEST_TIME, Role, StateUse};
pub use self::state::Shared;
pub(crate) use self::values::Need;
pub use self::values::Values;
use crate::BoxFuture;
use crate::arguments::Input;

/// Something that a model can call. `#[tool]` implements this for you.
///
/// A tool is only ever called through a [`Catalog`](crate::Catalog), which enforces its spec:
/// `call` is not reached with arguments that the schema refuses, or without a needed approval.
///
/// ```
/// use agent_core::tool::{Arguments, Tool, ToolOutput, ToolSpec};
/// use agent_core::{BoxFuture, Catalog, ToolContext, ToolError};
/// use serde_json::{Value, json};
///
/// struct Shout;
///
/// impl Tool for Shout {
///     fn spec(&self) -> ToolSpec {
///         let schema = json!({"properties": {"text": {"type": "string"}}, "required": ["text"]});
///         ToolSpec::new("shout", "Repeat text in capitals.", schema).read_only()
///     }
///
///     fn call<'a>(&'a self, arguments: Arguments<'a>, _: &'a ToolContext) -> BoxFuture<'a, Result<ToolOutput, ToolError>> {
///         Box::pin(async move {
///             let arguments: Value = arguments.decode()?;
///             Ok(ToolOutput::text(arguments["text"].as_str().unwrap_or_default().to_uppercase()))
///         })
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let catalog = Catalog::new().merge(Shout)?;
/// assert_eq!(catalog.call("shout", r#"{"text": "ahoy"}"#).await?.to_string(), "AHOY");
/// # Ok(()) }
/// ```
pub trait Tool: Send + Sync + 'static {
    /// What the tool declares. Asked for once, when it joins a catalog.
    fn spec(&self) -> ToolSpec;

    /// Does the work. The future is dropped if the call times out or is cancelled.
    fn call<'a>(
        &'a self,
        arguments: Arguments<'a>,
        ctx: &'a ToolContext,
    ) -> BoxFuture<'a, Result<ToolOutput, ToolError>>;

    /// Looks at a call before a person is asked about it, and says whether they need to be. Only
    /// called when the spec has a [`Confirmation`]. An error refuses the call.
    fn review<'a>(
        &'a self,
        _arguments: Arguments<'a>,
        _ctx: &'a ToolContext,
    ) -> BoxFuture<'a, Result<bool, ToolError>> {
        Box::pin(async { Ok(true) })
    }
}

macro_rules! tool_behind {
    ($($pointer:ident),*) => {$(
        impl<T: Tool + ?Sized> Tool for $pointer<T> {
            fn spec(&self) -> ToolSpec {
                (**self).spec()
            }

            fn call<'a>(&'a self, arguments: Arguments<'a>, ctx: &'a ToolContext) -> BoxFuture<'a, Result<ToolOutput, ToolError>> {
                (**self).call(arguments, ctx)
            }

            fn review<'a>(&'a self, arguments: Arguments<'a>, ctx: &'a ToolContext) -> BoxFuture<'a, Result<bool, ToolError>> {
                (**self).review(arguments, ctx)
            }
        }
    )*};
}

tool_behind!(Arc, Box);

/// The arguments of one call. Whatever is read from them meets the tool's schema.
#[derive(Clone, Copy, Debug)]
pub struct Arguments<'a>(pub(crate) &'a Input<'a>);

impl<'a> Arguments<'a> {
    /// Decodes them. If `T` refuses what the schema allowed, the error names the path.
    pub fn decode<T: DeserializeOwned>(self) -> Result<T, ToolError> {
        Ok(self.0.decode()?)
    }

    /// Their JSON text, after coercion.
    pub fn json(self) -> Result<Cow<'a, str>, ToolError> {
        Ok(self.0.checked_text()?)
    }
}

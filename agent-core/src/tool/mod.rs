//! The contract that every tool meets, however it was written.

mod approval;
mod asking;
mod cancel;
mod context;
mod dynamic;
mod error;
mod folder;
mod form;
pub(crate) mod gate;
mod order;
mod output;
mod provenance;
mod restriction;
mod safeguards;
mod scope;
mod spec;
pub(crate) mod state;
mod values;

use std::any::Any;
use std::borrow::Cow;
use std::sync::Arc;

use serde::de::DeserializeOwned;

pub(crate) use self::approval::{Approver, Verdict};
pub use self::approval::{Decided, Decision, PendingCall};
pub(crate) use self::asking::{Asking, Forms};
pub use self::cancel::Cancel;
pub(crate) use self::context::Stage;
pub use self::context::{Progress, ToolContext};
pub use self::dynamic::DynamicTool;
pub use self::error::{ToolError, ToolErrorKind};
pub(crate) use self::folder::{FolderMark, RunFolder, private_folder};
pub use self::form::Form;
use self::gate::Gate;
pub use self::order::Order;
pub use self::output::ToolOutput;
pub(crate) use self::output::cut;
pub(crate) use self::provenance::{Provenance, Role};
pub(crate) use self::restriction::{Check, Choices, Permission, Restriction};
pub(crate) use self::safeguards::Safeguards;
pub(crate) use self::scope::{ProgressSink, Scope};
pub use self::spec::{Confirmation, ToolSpec};
pub(crate) use self::spec::{DEADLINE, LONGEST_BACKOFF, LONGEST_TIME, PersonTool};
pub use self::state::Shared;
pub use self::values::Values;
pub(crate) use self::values::{Need, Unmet};
use crate::BoxFuture;
use crate::arguments::Input;

pub(crate) type Outcome = Result<ToolOutput, ToolError>;

/// A value whose type belongs to a layer above this one, which alone looks inside.
pub(crate) type Opaque = Arc<dyn Any + Send + Sync>;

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
    ///
    /// # Errors
    ///
    /// Return the [`ToolError`] that the model is to read, such as [`ToolError::not_found`]. Wrap any other
    /// error in [`ToolError::internal`], which hides its text from the model.
    fn call<'a>(
        &'a self,
        arguments: Arguments<'a>,
        ctx: &'a ToolContext,
    ) -> BoxFuture<'a, Result<ToolOutput, ToolError>>;

    /// Looks at a call before a person is asked about it, and says whether they need to be. Only
    /// called when the spec has a [`Confirmation`] or a hook asks.
    ///
    /// By default a person is needed, unless the tool is [`calling`](ToolSpec::calling) one with its own
    /// name and schema. That tool then reviews the call.
    ///
    /// # Errors
    ///
    /// An error refuses the call before anyone is asked, and the model reads it.
    fn review<'a>(
        &'a self,
        _arguments: Arguments<'a>,
        ctx: &'a ToolContext,
    ) -> BoxFuture<'a, Result<bool, ToolError>> {
        ctx.leave_review_open();
        Box::pin(async { Ok(true) })
    }

    /// The description for a caller who may not be offered all the tools that this one is
    /// [`calling`](ToolSpec::calling), or all their choices. A tool whose description names them writes it again here, from
    /// [`ToolContext::offered`]. `None` keeps the spec's.
    ///
    /// # Errors
    ///
    /// An error fails whatever asked for the list of tools, such as
    /// [`Catalog::offered_to`](crate::Catalog::offered_to). The default never fails.
    fn describe<'a>(&'a self, _ctx: &'a ToolContext) -> BoxFuture<'a, Result<Option<String>, ToolError>> {
        Box::pin(async { Ok(None) })
    }

    #[doc(hidden)]
    fn preview<'a>(
        &'a self,
        _arguments: Arguments<'a>,
        _ctx: &'a ToolContext,
    ) -> BoxFuture<'a, Result<Option<String>, ToolError>> {
        Box::pin(async { Ok(None) })
    }

    #[doc(hidden)]
    fn provenance(&self, _spec: &ToolSpec) -> Provenance {
        Provenance::default()
    }
}

macro_rules! forwarded {
    () => {
        fn spec(&self) -> ToolSpec {
            (**self).spec()
        }

        fn call<'a>(&'a self, arguments: Arguments<'a>, ctx: &'a ToolContext) -> BoxFuture<'a, Outcome> {
            (**self).call(arguments, ctx)
        }

        fn review<'a>(
            &'a self,
            arguments: Arguments<'a>,
            ctx: &'a ToolContext,
        ) -> BoxFuture<'a, Result<bool, ToolError>> {
            (**self).review(arguments, ctx)
        }

        fn describe<'a>(&'a self, ctx: &'a ToolContext) -> BoxFuture<'a, Result<Option<String>, ToolError>> {
            (**self).describe(ctx)
        }

        fn preview<'a>(
            &'a self,
            arguments: Arguments<'a>,
            ctx: &'a ToolContext,
        ) -> BoxFuture<'a, Result<Option<String>, ToolError>> {
            (**self).preview(arguments, ctx)
        }
    };
}

/// Clones are one tool, so their calls count against one `max_concurrent` and one `rate`.
impl<T: Tool + ?Sized> Tool for Arc<T> {
    forwarded!();

    fn provenance(&self, spec: &ToolSpec) -> Provenance {
        let mut provenance = (**self).provenance(spec);
        provenance.gate.get_or_insert_with(|| Gate::shared_by(self, spec));
        provenance
    }
}

impl<T: Tool + ?Sized> Tool for Box<T> {
    forwarded!();

    fn provenance(&self, spec: &ToolSpec) -> Provenance {
        (**self).provenance(spec)
    }
}

/// The arguments of one call. Whatever is read from them meets the tool's schema.
#[derive(Clone, Copy, Debug)]
pub struct Arguments<'a>(pub(crate) &'a Input<'a>);

impl<'a> Arguments<'a> {
    /// Decodes them.
    ///
    /// # Errors
    ///
    /// `InvalidInput` if the arguments break the schema, or if `T` refuses what the schema allowed. The
    /// message names the path.
    pub fn decode<T: DeserializeOwned>(self) -> Result<T, ToolError> {
        Ok(self.0.decode()?)
    }

    /// Their JSON text, after coercion.
    ///
    /// # Errors
    ///
    /// `InvalidInput` if the arguments break the schema.
    pub fn json(self) -> Result<Cow<'a, str>, ToolError> {
        Ok(self.0.checked_text()?)
    }
}

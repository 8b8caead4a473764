//! A tool made at run time from a spec and a closure.

use std::fmt;

use serde::de::DeserializeOwned;

use super::{Arguments, Outcome, Provenance, Role, Tool, ToolContext, ToolError, ToolOutput, ToolSpec};
use crate::BoxFuture;

type Body =
    dyn Fn(Arguments<'_>, &ToolContext) -> Result<BoxFuture<'static, Outcome>, ToolError> + Send + Sync;

/// A tool whose name and JSON Schema are only known at run time.
///
/// ```
/// use agent_core::Catalog;
/// use agent_core::tool::{DynamicTool, ToolOutput, ToolSpec};
/// use serde_json::{Value, json};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let spec = ToolSpec::new("echo", "Repeat a count.", json!({"properties": {"n": {"type": "integer", "minimum": 1}}}));
/// let echo = DynamicTool::new(spec, |arguments: Value, _ctx| async move { ToolOutput::json(&arguments["n"]) });
/// let catalog = Catalog::new().merge(echo)?;
/// assert_eq!(catalog.call("echo", r#"{"n": "5"}"#).await?.to_string(), "5");
/// assert!(catalog.call("echo", r#"{"n": 0}"#).await.is_err());
/// # Ok(()) }
/// ```
pub struct DynamicTool {
    spec: ToolSpec,
    body: Box<Body>,
    role: Role,
}

impl DynamicTool {
    /// A tool that decodes its arguments as `A`, which may be `serde_json::Value`, and runs `body`.
    pub fn new<A, F, Fut>(spec: ToolSpec, body: F) -> Self
    where
        A: DeserializeOwned,
        F: Fn(A, ToolContext) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<ToolOutput, ToolError>> + Send + 'static,
    {
        Self {
            spec,
            body: Box::new(move |arguments, ctx| Ok(Box::pin(body(arguments.decode()?, ctx.clone())))),
            role: Role::HandWritten,
        }
    }

    pub(crate) fn with_role(self, role: Role) -> Self {
        Self { role, ..self }
    }
}

impl Tool for DynamicTool {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn call<'a>(&'a self, arguments: Arguments<'a>, ctx: &'a ToolContext) -> BoxFuture<'a, Outcome> {
        (self.body)(arguments, ctx).unwrap_or_else(|error| Box::pin(async { Err(error) }))
    }

    fn provenance(&self, _: &ToolSpec) -> Provenance {
        Provenance { role: self.role, ..Provenance::default() }
    }
}

impl fmt::Debug for DynamicTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DynamicTool").field("spec", &self.spec).finish_non_exhaustive()
    }
}

//! Turns what `#[tool]` generated into a [`Tool`].

use std::sync::{Arc, OnceLock};

use agent_text::doc;
use serde_json::Value;

use crate::BoxFuture;
use crate::catalog::panicked;
use crate::schema::derived::{MakeSchema, output_schema};
use crate::schema::parameters::{ParameterSpec, object_of};
use crate::tool::gate::Gate;
use crate::tool::state::Handle;
use crate::tool::{Arguments, Role, Tool, ToolContext, ToolError, ToolOutput, ToolSpec};

pub(super) type Outcome = Result<ToolOutput, ToolError>;

type Body<S> = for<'a> fn(&'a S, Invocation<'a>) -> BoxFuture<'a, Outcome>;

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the state of tools, because it is not `Send + Sync + 'static`",
    label = "calls come from many threads",
    note = "put a field that is not `Sync` in a `Mutex`, and use `Arc` instead of `Rc`"
)]
pub trait ToolState: Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Send + Sync + 'static> ToolState for T {}

pub struct Stateless;

#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    pub arguments: Arguments<'a>,
    pub ctx: &'a ToolContext,
    /// Stop before the body, and answer with whether the call needs approval.
    pub is_review: bool,
}

pub struct Definition {
    pub spec: ToolSpec,
    pub doc: &'static str,
    pub description: Option<&'static str>,
    parameters: Vec<ParameterSpec>,
    /// Parameters that the model never sees, and that a doc entry may still describe.
    pub unseen: &'static [&'static str],
    pub output: Option<MakeSchema>,
}

impl Definition {
    pub fn new(name: &'static str, doc: &'static str, description: Option<&'static str>) -> Self {
        let mut spec = ToolSpec::new(name, "", Value::Null);
        spec.role = Role::Generated;
        Self { spec, doc, description, parameters: Vec::new(), unseen: &[], output: None }
    }

    pub fn add(&mut self, parameter: ParameterSpec) {
        self.parameters.push(parameter);
    }

    /// A function has no instance to hold its limits, so every catalog shares one set.
    pub fn share_gate(&mut self, gate: &OnceLock<Gate>) {
        self.spec.gate = gate.get_or_init(|| self.spec.gate.clone()).clone();
    }

    pub fn function(self, body: Body<Stateless>) -> Arc<dyn Tool> {
        Arc::new(Generated { spec: self.into_spec(), state: Stateless, body })
    }

    pub fn method<S: ToolState>(
        mut self,
        state: &Handle<S>,
        writes: bool,
        body: Body<Handle<S>>,
    ) -> Arc<dyn Tool> {
        self.spec.state = state.used(writes);
        Arc::new(Generated { spec: self.into_spec(), state: state.clone(), body })
    }

    fn into_spec(mut self) -> ToolSpec {
        self.spec.fault = self.complete().err();
        self.spec
    }

    /// The macro has checked a literal doc comment already. It cannot read `include_str!`.
    fn complete(&mut self) -> Result<(), String> {
        let doc = doc::of_tool(self.doc);
        self.spec.description = self.description.map_or(doc.description, str::to_owned);
        if self.spec.description.trim().is_empty() {
            return Err("it has no description".into());
        }
        for entry in doc.entries {
            let names_it = |parameter: &&mut ParameterSpec| {
                [parameter.name, parameter.binding].contains(&entry.name.as_str())
            };
            match self.parameters.iter_mut().find(names_it) {
                Some(parameter) if parameter.description.is_empty() => parameter.description = entry.text,
                Some(_) => {}
                None if self.unseen.contains(&entry.name.as_str()) => {}
                None => return Err(format!("its docs describe `{}`, which is not a parameter", entry.name)),
            }
        }
        self.spec.input_schema = object_of(&self.parameters)?;
        self.spec.output_schema = self.output.map(output_schema);
        Ok(())
    }
}

struct Generated<S> {
    spec: ToolSpec,
    state: S,
    body: Body<S>,
}

impl<S: Send + Sync + 'static> Tool for Generated<S> {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn call<'a>(&'a self, arguments: Arguments<'a>, ctx: &'a ToolContext) -> BoxFuture<'a, Outcome> {
        (self.body)(&self.state, Invocation { arguments, ctx, is_review: false })
    }

    fn review<'a>(
        &'a self,
        arguments: Arguments<'a>,
        ctx: &'a ToolContext,
    ) -> BoxFuture<'a, Result<bool, ToolError>> {
        let answer = (self.body)(&self.state, Invocation { arguments, ctx, is_review: true });
        Box::pin(async { answer.await?.decode().map_err(ToolError::hidden) })
    }
}

#[inline]
pub fn begin(ctx: &ToolContext) -> Result<(), ToolError> {
    ctx.begin()
}

pub fn reviewed(needs_approval: bool) -> Outcome {
    ToolOutput::json(&needs_approval)
}

pub fn waiting(ctx: &ToolContext) {
    ctx.wait();
}

/// Runs a sync body on the blocking pool. It is boxed so that tokio's task is compiled once.
pub async fn blocking(ctx: &ToolContext, body: Box<dyn FnOnce(&ToolContext) -> Outcome + Send>) -> Outcome {
    ctx.wait();
    let (ctx, span) = (ctx.clone(), tracing::Span::current());
    match tokio::task::spawn_blocking(move || span.in_scope(|| body(&ctx))).await {
        Ok(outcome) => outcome,
        Err(error) => Err(match error.try_into_panic() {
            Ok(panic) => panicked(&*panic),
            Err(_) => ToolError::cancelled("The program is shutting down. The call did not run."),
        }),
    }
}

#[diagnostic::on_unimplemented(
    message = "a `validate` function returns `Result<(), ToolError>`, not `{Self}`",
    label = "it may be sync or async"
)]
pub trait Verdict<Marker> {
    fn settle(self) -> impl Future<Output = Result<(), ToolError>> + Send;
}

#[diagnostic::do_not_recommend]
impl<E: Into<ToolError>> Verdict<()> for Result<(), E> {
    fn settle(self) -> impl Future<Output = Result<(), ToolError>> + Send {
        std::future::ready(self.map_err(Into::into))
    }
}

#[diagnostic::do_not_recommend]
impl<E: Into<ToolError>, F: Future<Output = Result<(), E>> + Send> Verdict<bool> for F {
    async fn settle(self) -> Result<(), ToolError> {
        self.await.map_err(Into::into)
    }
}

pub struct Validated<'a>(BoxFuture<'a, Result<(), ToolError>>);

pub fn validated<'a, Marker: 'a>(verdict: impl Verdict<Marker> + 'a) -> Validated<'a> {
    Validated(Box::pin(verdict.settle()))
}

impl Validated<'_> {
    pub async fn wait(self) -> Result<(), ToolError> {
        self.0.await
    }

    /// For a check that runs beside a sync body, on the blocking pool.
    pub fn block(self) -> Result<(), ToolError> {
        tokio::runtime::Handle::current().block_on(self.0)
    }
}

//! Turns what `#[tool]` generated into a [`Tool`].

use std::sync::{Arc, OnceLock};

use agent_text::doc;
use serde_json::Value;

use super::body::{Body, Invocation, Own, OwnBody};
use super::parameter::Described;
use super::restriction::{Checker, Checking};
use super::signature::{Named, Signature, Values};
use crate::BoxFuture;
use crate::arguments::defaults::FieldDefaults;
use crate::arguments::trials;
use crate::schema::derived::{MakeSchema, output_schema};
use crate::schema::parameters::{ParameterSpec, object_of};
use crate::schema::{Origin, flatten};
pub(super) use crate::tool::Outcome;
use crate::tool::gate::Gate;
use crate::tool::state::Handle;
use crate::tool::{Arguments, Need, Provenance, Restriction, Role, Tool, ToolContext, ToolError, ToolSpec};

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the state of tools, because it is not `Send + Sync + 'static`",
    label = "calls come from many threads",
    note = "put a field that is not `Sync` in a `Mutex`, and use `Arc` instead of `Rc`",
    note = "a trait object needs `trait Name: Send + Sync`"
)]
pub trait ToolState: Send + Sync + 'static {}

#[diagnostic::do_not_recommend]
impl<T: ?Sized + Send + Sync + 'static> ToolState for T {}

pub struct Stateless;

pub type Made = Arc<dyn Tool>;

pub struct Definition {
    pub spec: ToolSpec,
    provenance: Provenance,
    pub doc: &'static str,
    pub description: Option<&'static str>,
    parameters: Vec<ParameterSpec>,
    /// Parameters that the model never sees, and that a doc entry may still describe.
    pub unseen: &'static [&'static str],
    pub output: Option<MakeSchema>,
    pub(super) needs_for_offer: Vec<Need>,
}

impl Definition {
    pub fn new(name: &'static str, doc: &'static str, description: Option<&'static str>) -> Self {
        let spec = ToolSpec::new(name, "", Value::Null);
        let provenance = Provenance { role: Role::Generated, ..Provenance::default() };
        Self {
            spec,
            provenance,
            doc,
            description,
            parameters: Vec::new(),
            unseen: &[],
            output: None,
            needs_for_offer: Vec::new(),
        }
    }

    /// Adds a parameter that the model gives. `binding` is its name in the function.
    pub fn takes<V: Values, T: 'static>(
        &mut self,
        earlier: Signature<V>,
        Described { spec, decoder }: Described<T>,
        name: &'static str,
        binding: &'static str,
        doc: &str,
    ) -> Signature<(V, T)> {
        self.add(spec, name, binding, doc);
        Signature((earlier.0, Named { name, decoder }))
    }

    fn add(&mut self, spec: ParameterSpec, name: &'static str, binding: &'static str, doc: &str) {
        self.parameters.push(ParameterSpec { name, binding, description: doc::of_value(doc), ..spec });
    }

    pub fn last_parameter(&mut self) -> &mut ParameterSpec {
        self.parameters.last_mut().expect("the expansion has just added one")
    }

    /// A function has no instance to hold its limits, so every catalog shares one set.
    pub fn share_gate(&mut self, gate: &OnceLock<Gate>) {
        self.provenance.gate = Some(gate.get_or_init(|| Gate::new(&self.spec)).clone());
    }

    pub fn has_preview(&mut self) {
        self.provenance.has_preview = true;
    }

    pub fn writes_a_value(&mut self) {
        self.provenance.writes_state = true;
    }

    pub fn has_allow_if(&mut self) {
        self.spec.safeguards.allow_if = true;
    }

    pub fn has_one_of(&mut self, parameter: &str) {
        self.spec.safeguards.one_of.push(parameter.to_owned());
    }

    pub fn has_target(&mut self, parameter: &str) {
        self.spec.safeguards.add_target(parameter.to_owned());
    }

    pub fn restrict_function(&mut self, check: Checking<Stateless>) {
        self.restrict(Stateless, check);
    }

    pub fn restrict_method<S: ?Sized + ToolState>(&mut self, state: &Handle<S>, check: Checking<Handle<S>>) {
        self.restrict(state.clone(), check);
    }

    fn restrict<S: Send + Sync + 'static>(&mut self, state: S, check: Checking<S>) {
        let needs = std::mem::take(&mut self.needs_for_offer);
        self.provenance.restriction = Some(Restriction { check: Arc::new(Checker { state, check }), needs });
    }

    pub fn function<V: Values>(self, signature: Signature<V>, body: OwnBody<Stateless, V>) -> Arc<dyn Tool> {
        self.serving(Own { state: Stateless, signature, body })
    }

    pub fn method<S: ?Sized + ToolState, V: Values>(
        mut self,
        state: &Handle<S>,
        writes: bool,
        signature: Signature<V>,
        body: OwnBody<Handle<S>, V>,
    ) -> Arc<dyn Tool> {
        self.provenance.state = state.shared();
        self.provenance.writes_state |= writes;
        self.serving(Own { state: state.clone(), signature, body })
    }

    pub fn serving(self, body: impl Body) -> Arc<dyn Tool> {
        self.finish(Box::new(body))
    }

    fn finish(mut self, body: Box<dyn Body>) -> Arc<dyn Tool> {
        self.provenance.fault = self.complete().err();
        Arc::new(Generated { spec: self.spec, provenance: self.provenance, body })
    }

    /// The macro has checked a literal doc comment already. It cannot read `include_str!`.
    fn complete(&mut self) -> Result<(), String> {
        let doc = doc::of_tool(self.doc);
        self.spec.description = self.description.map_or(doc.description, str::to_owned);
        if self.spec.description.trim().is_empty() {
            return Err("it has no description".into());
        }
        let mut unplaced = Vec::new();
        for entry in doc.entries {
            let names_it = |parameter: &&mut ParameterSpec| {
                [parameter.name, parameter.binding].contains(&entry.name.as_str())
            };
            match self.parameters.iter_mut().find(names_it) {
                Some(parameter) if parameter.description.is_empty() => parameter.description = entry.text,
                Some(_) => {}
                None if self.unseen.contains(&entry.name.as_str()) => {}
                None => unplaced.push(entry),
            }
        }
        self.spec.input_schema = object_of(&self.parameters)?;
        self.spec.origin = Origin::Rust;
        let findings = trials::reconcile(&mut self.spec.input_schema, &self.parameters)?;
        self.provenance.has_unproven_keys = findings.has_unproven_keys;
        self.provenance.defaults =
            self.parameters.iter().filter_map(|it| Some((it.name, it.make_default?))).collect();
        self.provenance.field_defaults =
            FieldDefaults::of(&self.spec.input_schema, findings.defaults, &self.parameters)?.map(Arc::new);
        self.provenance.flattened = flatten::lift(&mut self.spec.input_schema, &self.parameters)?;
        // A flattened parameter has no place of its own for its text, and its fields can have entries.
        for parameter in self.parameters.iter().filter(|it| it.is_flattened && !it.description.is_empty()) {
            self.spec.description = format!("{}\n\n{}", self.spec.description, parameter.description);
        }
        for entry in unplaced {
            let Some(field) = self.spec.input_schema["properties"].get_mut(&entry.name) else {
                return Err(format!("its docs describe `{}`, which is not a parameter", entry.name));
            };
            field["description"] = match field["description"].as_str() {
                Some(own) if own != entry.text => format!("{}\n\n{own}", entry.text).into(),
                _ => entry.text.into(),
            };
        }
        self.spec.output_schema = self.output.map(output_schema);
        Ok(())
    }
}

struct Generated {
    spec: ToolSpec,
    provenance: Provenance,
    body: Box<dyn Body>,
}

impl Tool for Generated {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn call<'a>(&'a self, arguments: Arguments<'a>, ctx: &'a ToolContext) -> BoxFuture<'a, Outcome> {
        self.body.start(arguments, Invocation::new(ctx))
    }

    fn review<'a>(
        &'a self,
        arguments: Arguments<'a>,
        ctx: &'a ToolContext,
    ) -> BoxFuture<'a, Result<bool, ToolError>> {
        let lacks_values = !self.spec.needs.iter().all(|need| ctx.scope().values.meet(*need));
        let invocation = Invocation { is_review: true, lacks_values, ..Invocation::new(ctx) };
        let answer = self.body.start(arguments, invocation);
        Box::pin(async { answer.await?.decode().map_err(ToolError::hidden) })
    }

    fn preview<'a>(
        &'a self,
        arguments: Arguments<'a>,
        ctx: &'a ToolContext,
    ) -> BoxFuture<'a, Result<Option<String>, ToolError>> {
        Box::pin(async move {
            // Without a preview of its own, the expansion would take this for a call.
            if !self.provenance.has_preview {
                return Ok(None);
            }
            let invocation = Invocation { is_preview: true, ..Invocation::new(ctx) };
            Ok(Some(self.body.start(arguments, invocation).await?.to_string()))
        })
    }

    fn provenance(&self, _: &ToolSpec) -> Provenance {
        self.provenance.clone()
    }
}

//! One tool as a catalog holds it, with everything that is built once.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::choices::Declarations;
use super::guard::check_labels;
use super::{Catalog, CatalogError};
use crate::arguments::defaults::FieldDefaults;
use crate::arguments::fault_in;
use crate::hook::Attached;
use crate::id::digest;
use crate::model::Declaration;
use crate::schema::flatten::Flattened;
use crate::schema::null::NULL_DIFFERS;
use crate::schema::parameters::MakeDefault;
use crate::schema::{self, Origin, Schema};
use crate::tool::gate::Gate;
use crate::tool::{Confirmation, Opaque, Provenance, Restriction, Role, Tool, ToolSpec};

#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) spec: ToolSpec,
    pub(crate) declaration: Declaration,
    pub(crate) schema: Arc<Schema>,
    pub(crate) role: Role,
    pub(crate) hooks: Vec<Attached>,
    pub(crate) has_preview: bool,
    /// Its own, or that of the tool that it wraps.
    pub(crate) restriction: Option<Restriction>,
    pub(super) declarations: Arc<Declarations>,
    /// The tools that a call of this one can lead to: a script's, or an agent's.
    pub(crate) callees: Vec<Catalog>,
    /// The catalogs of the agents behind this tool, by their paths.
    pub(crate) within: Vec<(String, Catalog)>,
    pub(super) tool: Arc<dyn Tool>,
    pub(super) gate: Gate,
    pub(super) state: Option<Opaque>,
    pub(super) writes_state: bool,
    /// Those that `#[tool]` applies. The defaults in a hand-written schema are only advice.
    pub(super) defaults: Vec<(&'static str, MakeDefault)>,
    pub(super) field_defaults: Option<Arc<FieldDefaults>>,
    /// The name without the prefixes that `Catalog::prefixed` added.
    own_name: String,
    /// The description without the sentence about `after`, which changes with a prefix.
    pub(super) own_description: String,
    /// The schema without one caller's choices, if the spec has those.
    own_schema: Option<Arc<Value>>,
}

impl Entry {
    pub(crate) fn new(tool: Arc<dyn Tool>) -> Result<Self, CatalogError> {
        let spec = tool.spec();
        Self::with_spec(tool, spec)
    }

    pub(crate) fn with_spec(tool: Arc<dyn Tool>, mut spec: ToolSpec) -> Result<Self, CatalogError> {
        let Provenance {
            role,
            gate,
            state,
            writes_state,
            flattened,
            defaults,
            field_defaults,
            has_unproven_keys,
            has_preview,
            restriction,
            fault,
        } = (*tool).provenance(&spec);
        let schema = fault
            .map_or_else(|| prepare(&mut spec, role, flattened), Err)
            .map_err(|reason| CatalogError::Spec { tool: spec.name.clone(), reason })?;
        let own_description = std::mem::take(&mut spec.description);
        let mut entry = Self {
            declaration: declare(&mut spec, &own_description),
            schema: Arc::new(Schema { has_unproven_keys, ..schema }),
            role,
            hooks: Vec::new(),
            has_preview,
            restriction,
            declarations: Arc::default(),
            callees: spec.callees.iter().filter_map(|callees| callees.downcast_ref().cloned()).collect(),
            within: Vec::new(),
            tool,
            gate: gate.unwrap_or_else(|| Gate::new(&spec)),
            state,
            writes_state,
            defaults,
            field_defaults,
            own_name: spec.name.clone(),
            own_description,
            own_schema: None,
            spec,
        };
        entry.hooks = entry.wrapped().iter().flat_map(|inner| &inner.hooks).map(Attached::lifted).collect();
        if let Some(inner) = entry.wrapped().cloned() {
            entry.restriction.clone_from(&inner.restriction);
        }
        Ok(entry)
    }

    pub(super) fn placed(&self, name: String, after: Option<String>) -> Self {
        let mut entry = self.clone();
        for attached in &mut entry.hooks {
            attached.known_as.get_or_insert_with(|| Arc::new(self.spec.clone()));
        }
        entry.spec.name = name;
        entry.spec.after = after;
        entry.declaration = declare(&mut entry.spec, &self.own_description);
        entry.declarations = Arc::default();
        entry
    }

    /// The same tool, as one caller is shown it.
    pub(super) fn shown_as(&self, own_description: Option<String>, input_schema: Value) -> Self {
        let mut entry = Self { declarations: Arc::default(), ..self.clone() };
        let declared = std::mem::replace(&mut entry.spec.input_schema, input_schema);
        entry.own_schema.get_or_insert_with(|| Arc::new(declared));
        entry.own_description = own_description.unwrap_or(entry.own_description);
        entry.declaration = declare(&mut entry.spec, &entry.own_description);
        entry
    }

    pub(super) fn own_schema(&self) -> &Value {
        self.own_schema.as_deref().unwrap_or(&self.spec.input_schema)
    }

    /// Whether a call needs nothing but its arguments checked and its body run.
    #[inline]
    pub(crate) fn is_plain(&self) -> bool {
        matches!(self.role, Role::Generated | Role::HandWritten)
            && self.spec.confirmation == Confirmation::Never
            && self.hooks.is_empty()
            && self.callees.is_empty()
            && !self.spec.is_external()
    }

    pub(crate) fn each_callee(&self) -> impl Iterator<Item = &Arc<Self>> {
        self.callees.iter().flat_map(Catalog::entries)
    }

    /// Whether this tool stands in for `inner`, having its name and its schema.
    pub(super) fn wraps(&self, inner: &Self) -> bool {
        self.role == Role::HandWritten
            && self.own_name == inner.spec.name
            && self.own_schema() == inner.own_schema()
    }

    pub(super) fn wrapped(&self) -> Option<&Arc<Self>> {
        // The copy of another wrapper's spec still names what that one calls, so the last catalog counts.
        let mut named = self.callees.iter().rev().filter_map(|callees| callees.entry(&self.own_name));
        named.find(|inner| self.wraps(inner))
    }

    /// Tells the tool from another of its name, such as a sub-agent's, in any process.
    pub(super) fn fingerprint(&self) -> String {
        digest(&format!("{}{}", self.own_description, self.own_schema()), 12)
    }

    /// This tool, and then each that the one before it wraps.
    pub(super) fn layers(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |entry| entry.wrapped().map(AsRef::as_ref))
    }

    /// Whether `null` for a parameter is a value of its own, and does not ask for the default.
    pub(super) fn keeps_null(&self, parameter: &str) -> bool {
        self.spec.input_schema["properties"][parameter][NULL_DIFFERS] == true
    }
}

fn declare(spec: &mut ToolSpec, own_description: &str) -> Declaration {
    spec.description = match &spec.after {
        Some(after) => format!("{own_description}\n\nCall this only after {after} has succeeded."),
        None => own_description.to_owned(),
    };
    Declaration::new(&spec.name, &spec.description, spec.input_schema.clone())
}

fn prepare(spec: &mut ToolSpec, role: Role, flattened: Flattened) -> Result<Schema, String> {
    if spec.name.trim().is_empty() {
        return Err("it has no name".into());
    }
    if spec.is_read_only() && spec.is_destructive() {
        return Err("it cannot be both read-only and destructive".into());
    }
    if spec.retries.is_some_and(|retries| retries > 0) && !spec.is_idempotent() {
        return Err("it has retries, but is neither read-only nor idempotent".into());
    }
    let (published, mut schema) = schema::prepare(spec.input_schema.take(), spec.origin)?;
    spec.input_schema = published;
    spec.output_schema.iter_mut().for_each(schema::references::normalize);
    // A wrapper has the spec of a Rust tool, and may decode its arguments as anything.
    schema.is_typed = spec.origin == Origin::Rust && role != Role::HandWritten;
    schema.flattened = flattened;
    if role == Role::Generated {
        check_own_values(&spec.input_schema, &schema)?;
    }
    check_labels(spec, &schema)?;
    Ok(schema)
}

/// A default reaches the body unchecked, and an example teaches the model, so both must be valid.
fn check_own_values(published: &Value, schema: &Schema) -> Result<(), String> {
    let properties = schema[Schema::ROOT].object.properties.iter();
    for property in properties.filter(|property| !schema.flattened.has(&property.name)) {
        let own = &published["properties"][&property.name];
        let examples = own["examples"].as_array().into_iter().flatten().map(|example| ("example", example));
        for (what, value) in
            own.get("default").map(|default| ("default", default)).into_iter().chain(examples)
        {
            if let Some(fault) = fault_in(schema, property.node, value) {
                return Err(format!(
                    "parameter `{}`: its {what} breaks its own schema: {fault}",
                    property.name
                ));
            }
        }
    }
    Ok(())
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spec.fmt(f)
    }
}

//! One tool as a catalog holds it, with everything that is built once.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::{Catalog, CatalogError};
use crate::arguments::fault_in;
use crate::model::Declaration;
use crate::schema::{self, Schema};
use crate::tool::{Role, Tool, ToolSpec};

#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) spec: ToolSpec,
    pub(crate) declaration: Declaration,
    pub(crate) schema: Arc<Schema>,
    /// The catalogs of the agents behind this tool, by their paths.
    pub(crate) within: Vec<(String, Catalog)>,
    pub(super) tool: Arc<dyn Tool>,
    /// The description without the sentence about `after`, which changes with a prefix.
    own_description: String,
}

impl Entry {
    pub(crate) fn new(tool: Arc<dyn Tool>) -> Result<Self, CatalogError> {
        let spec = tool.spec();
        Self::with_spec(tool, spec)
    }

    pub(crate) fn with_spec(tool: Arc<dyn Tool>, mut spec: ToolSpec) -> Result<Self, CatalogError> {
        let schema =
            prepare(&mut spec).map_err(|reason| CatalogError::Spec { tool: spec.name.clone(), reason })?;
        let own_description = std::mem::take(&mut spec.description);
        let declaration = declare(&mut spec, &own_description);
        Ok(Self { spec, declaration, schema: Arc::new(schema), within: Vec::new(), tool, own_description })
    }

    pub(crate) fn around(self, within: Vec<(String, Catalog)>) -> Self {
        Self { within, ..self }
    }

    pub(super) fn placed(&self, name: String, after: Option<String>) -> Self {
        let mut entry = self.clone();
        (entry.spec.name, entry.spec.after) = (name, after);
        entry.declaration = declare(&mut entry.spec, &self.own_description);
        entry
    }

    /// The top-level defaults that `#[tool]` applies. A hand-written tool's are only advice.
    pub(super) fn defaults(&self) -> impl Iterator<Item = (&str, &Value)> {
        let properties =
            self.spec.input_schema["properties"].as_object().filter(|_| self.spec.role == Role::Generated);
        properties
            .into_iter()
            .flatten()
            .filter_map(|(name, schema)| Some((name.as_str(), schema.get("default")?)))
    }
}

fn declare(spec: &mut ToolSpec, own_description: &str) -> Declaration {
    spec.description = match &spec.after {
        Some(after) => format!("{own_description}\n\nCall this only after {after} has succeeded."),
        None => own_description.to_owned(),
    };
    Declaration::new(&spec.name, &spec.description, spec.input_schema.clone())
}

fn prepare(spec: &mut ToolSpec) -> Result<Schema, String> {
    if let Some(fault) = spec.fault.take() {
        return Err(fault);
    }
    if spec.name.trim().is_empty() {
        return Err("it has no name".into());
    }
    if spec.is_read_only() && spec.is_destructive() {
        return Err("it cannot be both read-only and destructive".into());
    }
    if spec.retries.is_some_and(|retries| retries > 0) && !spec.is_idempotent() {
        return Err("it has retries, but is neither read-only nor idempotent".into());
    }
    let (published, schema) = schema::prepare(spec.input_schema.take())?;
    spec.input_schema = published;
    if spec.role == Role::Generated {
        check_own_values(&spec.input_schema, &schema)?;
    }
    Ok(schema)
}

/// A default reaches the body unchecked, and an example teaches the model, so both must be valid.
fn check_own_values(published: &Value, schema: &Schema) -> Result<(), String> {
    for property in &schema[Schema::ROOT].object.properties {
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

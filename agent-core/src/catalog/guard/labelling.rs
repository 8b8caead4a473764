//! Guards a catalog at run time, and labels tools that someone else has written.

use crate::catalog::{Catalog, CatalogError};
use crate::schema::Schema;
use crate::schema::node::Types;
use crate::tool::ToolSpec;

impl Catalog {
    /// The same tools, guarded against instructions in what they fetch, as `tools![guarded; ..]` makes them.
    /// Once a run has read an untrusted result, a call that acts waits for a person unless the user typed its
    /// targets. That covers all the run's tools, and every catalog that is made of this one.
    ///
    /// # Errors
    ///
    /// This does not fail at present.
    pub fn guarded(&self) -> Result<Self, CatalogError> {
        Ok(self.with_guard(true))
    }

    /// Whether it is guarded, or leads through a script or an agent to a catalog that is.
    pub fn is_guarded(&self) -> bool {
        self.0.is_guarded
    }

    /// The same tools, with [trusted output](ToolSpec::trusted_output) where `is_it` is true.
    ///
    /// # Errors
    ///
    /// This does not fail at present.
    pub fn trusted_output(&self, mut is_it: impl FnMut(&ToolSpec) -> bool) -> Result<Self, CatalogError> {
        Ok(self.edited(&mut is_it, |entry| entry.spec.safeguards.trusted_output = true))
    }

    /// The same tools, with [private output](ToolSpec::private_output) where `is_it` is true.
    ///
    /// # Errors
    ///
    /// This does not fail at present.
    pub fn private_output(&self, mut is_it: impl FnMut(&ToolSpec) -> bool) -> Result<Self, CatalogError> {
        Ok(self.edited(&mut is_it, |entry| entry.spec.safeguards.private_output = true))
    }

    /// The same tools, of which those [publish](ToolSpec::publishes) for which `is_it` is true.
    ///
    /// # Errors
    ///
    /// This does not fail at present.
    pub fn publishes(&self, mut is_it: impl FnMut(&ToolSpec) -> bool) -> Result<Self, CatalogError> {
        Ok(self.edited(&mut is_it, |entry| entry.spec.safeguards.publishes = true))
    }

    /// The same tools, with `parameter` a [target](ToolSpec::with_target) of the one called `tool`.
    ///
    /// # Errors
    ///
    /// [`CatalogError::Spec`] if there is no such tool or parameter, or if the parameter is not a string, a
    /// number or a list of those.
    pub fn with_target(&self, tool: &str, parameter: &str) -> Result<Self, CatalogError> {
        let refuse = |reason| CatalogError::Spec { tool: tool.to_owned(), reason };
        let entry = self.entry(tool).ok_or_else(|| refuse("it is not in this catalog".into()))?;
        check_target(parameter, &entry.schema).map_err(refuse)?;
        let is_it = &mut |spec: &ToolSpec| spec.name == tool;
        Ok(self.edited(is_it, |entry| entry.spec.safeguards.add_target(parameter.to_owned())))
    }
}

pub(in crate::catalog) fn check_labels(spec: &ToolSpec, schema: &Schema) -> Result<(), String> {
    if spec.safeguards.only_calls_others && spec.callees.is_empty() {
        return Err("it only calls others, and does not say which: add `calling`".into());
    }
    spec.targets().iter().try_for_each(|target| check_target(target, schema))
}

fn check_target(parameter: &str, schema: &Schema) -> Result<(), String> {
    let property = schema[Schema::ROOT].object.property(parameter);
    let property =
        property.ok_or_else(|| format!("its target `{parameter}` is not one of its parameters"))?;
    let mut node = &schema[property.node];
    if !node.types.has(Types::STRING | Types::NUMBER) && node.types.has(Types::ARRAY) {
        node = &schema[node.array.item(0)];
    }
    if node.types.has(Types::STRING | Types::NUMBER | Types::ARRAY) {
        return Ok(());
    }
    Err(format!(
        "its target `{parameter}` cannot be compared with text: it is no string, number or list of those"
    ))
}

//! What a model is told about a tool.

use std::sync::Arc;

use serde_json::Value;

use super::dialect::WireCache;

/// A tool's name, description and input schema, in no provider's dialect. A cheap clone.
#[derive(Clone, Debug)]
pub struct Declaration(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    name: String,
    description: String,
    input_schema: Value,
    wire: WireCache,
}

impl Declaration {
    /// Declares a tool whose arguments are described by a JSON Schema.
    pub fn new(name: impl Into<String>, description: impl Into<String>, input_schema: Value) -> Self {
        let wire = WireCache::default();
        Self(Arc::new(Inner { name: name.into(), description: description.into(), input_schema, wire }))
    }

    /// The name in the catalog, which a provider may have to map on the wire.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// What the tool does and when to call it.
    pub fn description(&self) -> &str {
        &self.0.description
    }

    /// The JSON Schema of the arguments, always for an object.
    pub fn input_schema(&self) -> &Value {
        &self.0.input_schema
    }

    pub(crate) fn wire_cache(&self) -> &WireCache {
        &self.0.wire
    }
}

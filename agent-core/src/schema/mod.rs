//! JSON Schemas: as published, and as compiled for checking.

mod closing;
mod compile;
pub(crate) mod derived;
pub(crate) mod flatten;
pub(crate) mod format;
pub(crate) mod guide;
pub(crate) mod json;
pub(crate) mod node;
pub(crate) mod null;
pub(crate) mod number;
pub(crate) mod parameters;
mod pattern;
pub(crate) mod references;
pub(crate) mod samples;
pub(crate) mod subschemas;

use serde_json::{Value, json};

pub(crate) use self::compile::{Sources, compile_traced};
pub(crate) use self::node::Schema;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Origin {
    /// It was written as JSON Schema, and nothing else checks the values.
    #[default]
    RunTime,
    /// It was derived from Rust types, which judge their own formats.
    Rust,
}

/// Closes the objects of an input schema and compiles it. Returns the schema to publish, and the
/// form that enforces it.
pub(crate) fn prepare(mut schema: Value, origin: Origin) -> Result<(Value, Schema), String> {
    let root = schema.as_object_mut().ok_or("the input schema is not a JSON object")?;
    if *root.entry("type").or_insert(json!("object")) != "object" {
        return Err("the input schema must have \"type\": \"object\"".into());
    }
    references::normalize(&mut schema);
    closing::close_objects(&mut schema, origin);
    // Some clients refuse an object schema that has no `properties`.
    if schema.get("properties").is_none() {
        schema["properties"] = json!({});
    }
    let (compiled, _) = compile::compile(&schema, origin)?;
    if origin == Origin::RunTime {
        null::mark_all(&mut schema);
    }
    derived::make_portable(&mut schema);
    Ok((schema, compiled))
}
